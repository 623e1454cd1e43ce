"""Proposals of better partitions."""

from collections.abc import Iterator

import numpy as np

from unflip.arrays import Array
from unflip.methods.inference.contest import Contest
from unflip.methods.inference.fits import Fit
from unflip.methods.inference.spectrum import FEW_CLASSES
from unflip.methods.search.local import Search
from unflip.methods.search.moves import Weights

_RESOLUTIONS = (3, 1, 8)
_WARMTH = 0.3  # of annealing, in links
_VISITS = 1e7  # of links, in one stirring; an annealing may make six times as many
_MANY_CLASSES = 20  # from which their sizes can be learnt


def by_size(labels: Array) -> tuple[Array, Array]:
    """Labels that count from the largest class, and the sizes."""
    sizes = np.bincount(labels)
    order = np.argsort(-sizes, kind="stable")
    return np.argsort(order, kind="stable")[labels], sizes[order]


def cut_down(labels: Array, classes: int) -> Array:
    """Classes beyond this many, unless it is 0, join the smallest that are kept."""
    if not classes:
        return labels
    labels = by_size(labels)[0]
    return np.where(labels < classes, labels, classes - 1 - labels % classes)


def is_close(contest: Contest, strictly: bool = False) -> bool:
    """Whether the peak is so near the relation that no other start, or sum, adds to it."""
    peak = contest.peak
    if peak.strength <= contest.n or not peak.fitter.search.fits_most_links(peak.labels):
        return False
    return peak.fitter.hides_nothing(strictly)


def _passes(contest: Contest) -> int:
    search = contest.peak.fitter.search
    return int(min(max(_VISITS / (search.links + search.gaps + 10 * contest.n), 4), 40))


def split(contest: Contest, fit: Fit | None = None) -> Iterator[Fit]:
    """Halve every class of the fit, or the peak, along whatever it hides, and let merges judge."""
    fitter, labels, _, settled, *_ = fit or contest.peak
    if not settled:
        fitter.search.hold(labels)
        fitter.search.split_classes(4)
        fitter.search.merge_classes(fitter.weigh()[1])
        yield fitter.climb()


def under_each_model(contest: Contest) -> Iterator[Fit]:
    """Climb from the peak under the other model, which may also see more classes in it.

    Where the relation is nearly the peak itself, as in matched records, that is the answer: own
    rates would find the groups of records that look alike.
    """
    peak = contest.peak
    for fitter in () if peak.settled or is_close(contest, strictly=True) else contest.fitters:
        if fitter is not peak.fitter:
            yield (fit := fitter.climb(peak.labels))
            if fit.strength > 0 and fit.classes <= FEW_CLASSES:
                yield from split(contest, fit)


def from_marginals(contest: Contest) -> Iterator[Fit]:
    if contest.best.marginals is not None and contest.best.strength > 0:
        yield contest.best.fitter.climb(contest.best.labels)


def _cool(search: Search, weights: Weights, hottest: float, passes: int) -> None:
    """Gibbs passes that end early if nothing moves."""
    for temperature in np.geomspace(hottest, hottest / 3, passes):
        if not search.move_items(weights, np.array([temperature])):
            break


def anneal(contest: Contest) -> Iterator[Fit]:
    """Start afresh from singletons, with Gibbs passes on modularity at a few resolutions."""
    if contest.settled or contest.peak.settled or is_close(contest):
        return
    fitter, passes = contest.fitters[-1], _passes(contest)
    search, totals = fitter.search, fitter.totals
    for resolution in _RESOLUTIONS:
        if 6 * resolution * search.links > contest.n**2:
            continue  # no class could be so much denser than the whole
        pair = resolution * totals.links / totals.pairs
        weights = Weights(1.0, pair, 0.0, 0.0, (totals.complete - 1) / 2)
        search.load(np.arange(contest.n))
        for _ in range(passes):
            if frozen := search.move_items(weights, np.full(5, _WARMTH)) <= contest.n / 16:
                break
        _cool(search, weights, _WARMTH, 4 if frozen else passes)
        yield fitter.climb()


def stir(contest: Contest) -> Iterator[Fit]:
    """Gibbs passes from the peak with no prior, which would stop small classes from forming."""
    if contest.settled or (peak := contest.peak).settled:
        return
    fitter, search = peak.fitter, peak.fitter.search
    search.hold(peak.labels)
    pooled = Weights(*map(float, fitter.passing.pooled_weights()))
    tries = [
        (pooled._replace(prior=0.0), 1.2),
        (pooled._replace(opening=fitter.weigh()[1].opening), 2.4),
    ]
    tries *= peak.strength > 0
    tries += [(search.fewest_flips, 0.6)] * (not fitter.totals.mass)
    for weights, hottest in tries:
        search.hold(peak.labels)
        _cool(search, weights, hottest, _passes(contest))
        search.merge_classes(weights)
        yield fitter.climb()


def learn_sizes(contest: Contest) -> Iterator[Fit]:
    """Where classes are many, let the sizes that they have be the prior of the moves."""
    peak, sizes = contest.peak, np.arange(1, contest.n + 2)
    counts = np.bincount(np.bincount(peak.labels), minlength=sizes.size + 1)[1:]
    if contest.settled or peak.settled or peak.strength <= 0 or counts[1:].sum() < _MANY_CLASSES:
        return
    fitter, expected = peak.fitter, np.log(counts + 0.5 / sizes).astype(np.float32).astype(float)
    logs = fitter.search.state.logs + np.r_[0, expected - expected[0] + np.log(sizes)]
    weights = fitter.weigh(peak.labels)[1]._replace(opening=expected[0])
    learnt = fitter.search.with_prior(logs)
    learnt.move_items(weights, np.array([0.5, 0.0]))
    learnt.merge_classes(weights)
    yield Fit(fitter, learnt.state.labels - 1, fitter.weigh()[0], logs=logs)


def keep_largest(contest: Contest) -> Iterator[Fit]:
    """Cut the peak down to a told number of classes. Each costs more and more.

    Fewer classes than were told can have more evidence, but they misplace more items.
    """
    peak, classes = contest.peak, contest.classes
    if not 0 < classes < peak.classes:
        return
    fitter, search, weights = peak.fitter, peak.fitter.search, peak.fitter.weigh(peak.labels)[1]
    contest.drop_partitions()
    for cost in (0, 1, 2, 4, 8, 16):
        if cost:
            search.move_items(dearer := weights._replace(opening=weights.opening - cost))
            search.merge_classes(dearer)
        labels = by_size(search.state.labels)[0]
        yield Fit(fitter, kept := cut_down(labels, classes), fitter.weigh(kept)[0])
        if labels.max() < classes:
            return
        search.load(labels)
