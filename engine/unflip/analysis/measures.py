"""What is measured of a trial.

An *error* is 0 when recovery is exact, and a *score* is 1. Both are kept as losses, for failed
trials only. A *raw* measure is any number, and is kept for every trial.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unflip.analysis.errors import Judged
from unflip.analysis.mutual_information import adjusted_mutual_information
from unflip.arrays import Array
from unflip.relations.relation import Relation

FIXED_POINT = 2**40
RAW_BITS = 80  # after the point
FAILURE_RATE = "failure_rate"


class Trial(NamedTuple):
    """What a measure may look at. Labels count from 0."""

    truth: Array
    found: Array
    judged: Judged  # one record
    seconds: float
    relation: Callable[[], Relation]


@dataclass(frozen=True)
class Measure:
    """Losses are summed as whole numbers, so the order of adding changes no digit."""

    name: str
    title: str
    loss: Callable[[Judged, int], Array] | None = None  # of judged trials, and n
    of_trial: Callable[[Trial], float] | None = None  # or else its figure, which is slower
    counted: str = ""  # what the loss counts. If nothing, it is 1 less a score such as ARI
    scale: Callable[[int], int] = lambda n: FIXED_POINT  # the whole number for a loss of 1
    worst: float = 1.0
    step: Callable[[int], float] = lambda n: 1.0  # the loss that one wrong row can cause
    least_classes: int = 1
    always: bool = True  # whether it is kept without being asked for
    raw: bool = False
    better: int = 1  # 1 if more is, -1 if less is, and 0 if that is not known
    code: Any = None  # if it is a user's

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Ours travel by name."""
        return super().__reduce_ex__(protocol) if self.code else (measure_named, (self.name,))

    def whole(self, loss: Array) -> Array:
        return loss.copy() if self.counted else (loss * FIXED_POINT + 0.5).astype(np.int64)

    def shown(self, loss: Any) -> Any:
        """The figure that users see, for a loss from 0 to `worst`."""
        return loss if self.counted else 1 - loss

    def value(self, judged: Judged, n: int) -> float:
        """The figure of one trial, from its loss."""
        assert self.loss
        return float(self.shown(self.loss(judged, n)[0] / (self.scale(n) if self.counted else 1)))

    def figure(self, trial: Trial) -> float:
        if self.of_trial:
            return self.of_trial(trial)
        return self.value(np.atleast_1d(trial.judged), trial.truth.size)


def _ratio(judged: Judged, above: Array, below: Array) -> Array:
    """With no item misplaced the labels are right, even where a formula gives 0 / 0."""
    return np.divide(above, below, out=np.zeros(len(judged)), where=judged["misplaced"] > 0)


def _ari(judged: Judged, n: int) -> Array:
    true, found, pairs = judged["true_pairs"], judged["found_pairs"], n * (n - 1)
    by_chance = (true / max(pairs, 1)) * (pairs - found) + (found / max(pairs, 1)) * (pairs - true)
    return _ratio(judged, true + found - 2 * judged["shared_pairs"], by_chance)


def _nmi(judged: Judged, n: int) -> Array:
    apart = judged["true_entropy"] + judged["found_entropy"]
    return np.minimum(_ratio(judged, 2 * judged["joint_entropy"] - apart, apart), 1)


def _overlap(judged: Judged, n: int) -> Array:
    return np.minimum(judged["misplaced"] / np.maximum(n - judged["largest_class"], 1), 1)


def _pairs_lost(*totals: str) -> Callable[[Judged, int], Array]:
    """The share of these pairs that are not in one class in both partitions."""

    def loss(judged: Judged, n: int) -> Array:
        pairs = sum(judged[name] for name in totals)
        return _ratio(judged, pairs - len(totals) * judged["shared_pairs"], np.maximum(pairs, 1))

    return loss


def _ami(trial: Trial) -> float:
    return adjusted_mutual_information(trial.truth, trial.found, trial.judged)


def _crossing_share(trial: Trial) -> float:
    first, second = trial.relation().pairs()
    return np.count_nonzero(trial.truth[first] != trial.truth[second]) / max(first.size, 1)


def raw_measure(
    name: str, title: str, of_trial: Any = None, better: int = 0, code: Any = None
) -> Measure:
    return Measure(name, title, None, of_trial, always=False, raw=True, better=better, code=code)


MEASURES = {
    measure.name: measure
    for measure in (
        Measure(
            "misclassification",
            "misclassification",
            lambda judged, n: judged["misplaced"],
            counted="misplaced",
            better=-1,
            scale=lambda n: n,
            step=lambda n: 0.5,
        ),
        Measure(
            "pair_error",
            "pair error",
            lambda judged, n: judged["wrong_pairs"],
            counted="wrong_pairs",
            better=-1,
            scale=lambda n: max(n * (n - 1), 1),
            step=lambda n: 1 / n,
        ),
        Measure("ari", "adjusted Rand index", _ari, worst=1.5),
        Measure("nmi", "normalised mutual information", _nmi),
        Measure("overlap", "overlap", _overlap, least_classes=2),
        Measure("ami", "adjusted mutual information", None, _ami, worst=1.5, always=False),
        Measure("precision", "precision over pairs", _pairs_lost("found_pairs"), always=False),
        Measure("recall", "recall over pairs", _pairs_lost("true_pairs"), always=False),
        Measure("f1", "F1 over pairs", _pairs_lost("true_pairs", "found_pairs"), always=False),
        raw_measure("classes_found", "classes found", lambda trial: int(trial.found.max()) + 1),
        raw_measure("seconds", "seconds for a trial", lambda trial: trial.seconds, better=-1),
        raw_measure("realised_mu", "share of links across classes", _crossing_share),
    )
}
# A trial fails if any pair is wrong. Only failed trials are measured, so that rate is apart.
ERRORS = (*(name for name, measure in MEASURES.items() if measure.counted), FAILURE_RATE)


def figure_names(always: bool = False) -> list[str]:
    """The errors, and then the other measures of ours, or those that are always kept."""
    others = (name for name, each in MEASURES.items() if each.always or not always)
    return list(dict.fromkeys([*ERRORS, *others]))


def measure_named(name: str) -> Measure:
    """Any that is not ours is raw."""
    if name == FAILURE_RATE:
        return Measure(name, "failure rate", better=-1)
    return MEASURES.get(name) or raw_measure(name, name)


def measures_for(classes: int, asked: Iterable[Measure] = ()) -> list[Measure]:
    """Those to keep, if they mean something with this many true classes; 0 is any number."""
    every = dict.fromkeys([*(each for each in MEASURES.values() if each.always), *asked])
    return [each for each in every if not 0 < classes < each.least_classes]
