"""The one loop: make each proposal for as long as it gains, and keep the fit with most evidence."""

from unflip.methods.inference import partitions, sums
from unflip.methods.inference.climbing import MOST_ROUNDS
from unflip.methods.inference.contest import Contest

# With the most rounds of each. Cheap ones go first, as a settled fit spares the rest.
PROPOSALS = (
    (partitions.split, 2),
    (partitions.under_each_model, 1),
    (sums.from_few_directions, 1),
    (partitions.from_marginals, 1),
    (partitions.anneal, 1),
    (partitions.under_each_model, 1),
    (partitions.split, MOST_ROUNDS),
    (partitions.stir, MOST_ROUNDS),
    (partitions.under_each_model, 1),
    (partitions.learn_sizes, MOST_ROUNDS),
    (partitions.keep_largest, 1),
    (sums.from_spectrum, 1),
    (sums.from_peak, 1),
    (sums.more_classes, MOST_ROUNDS),
    (sums.under_each_model, 1),
)


def improve(contest: Contest) -> None:
    for propose, rounds in PROPOSALS:
        for _ in range(rounds):
            if contest.settled and contest.best is contest.peak:
                return
            if not sum(map(contest.enter, propose(contest))):
                break
