"""Proposals of marginals. Near the limit of detection, only a sum of partitions is probable."""

import math
from collections.abc import Iterator

import numpy as np

from unflip.analysis.errors import match_items
from unflip.arrays import Array
from unflip.methods.inference.climbing import CLAIM
from unflip.methods.inference.contest import Contest
from unflip.methods.inference.fits import Fit, Fitter
from unflip.methods.inference.partitions import by_size, is_close
from unflip.methods.inference.spectrum import FEW_CLASSES
from unflip.relations.labels import renumber

_GROWTHS = (1.4, 3)  # in the number of classes. Weak evidence can dip before it rises


def _most(contest: Contest, fitter: Fitter) -> int:
    """The classes for which messages are worth their time."""
    most = min(fitter.passing.most_classes, contest.classes or contest.n // 3)
    if not contest.peak_is_clear:
        return most
    if is_close(contest) and 0.5 <= (contest.classes / contest.peak.classes or 1) <= 2:
        return 0
    return most if contest.classes or contest.best.marginals is not None else min(most, FEW_CLASSES)


def from_spectrum(contest: Contest, most: float = math.inf) -> Iterator[Fit]:
    """From as many classes as are told, or as the spectrum shows, if they are at most `most`."""
    for fitter in contest.fitters[::-1]:
        if contest.settled or fitter in contest.counted:
            continue
        if contest.peak_is_clear and not 0 < contest.classes <= FEW_CLASSES:
            return
        limit = min(most, _most(contest, fitter))
        classes = limit > 1 and (contest.classes or fitter.spectrum.count_classes(limit))
        if classes and classes <= limit:
            contest.counted.add(fitter)
            yield fitter.run(fitter.spectrum.labels(classes), classes, bool(contest.classes))


def from_few_directions(contest: Contest) -> Iterator[Fit]:
    """With even degrees, a few classes cost less to find in the spectrum than by annealing."""
    if len(contest.fitters) == 1:
        yield from from_spectrum(contest, FEW_CLASSES)


def from_peak(contest: Contest) -> Iterator[Fit]:
    """From the peak's large classes. Many fragments, which may be all that is seen of a sparse
    class, count as one more."""
    peak, best, (labels, sizes) = contest.peak, contest.best, by_size(contest.peak.labels)
    classes = contest.classes or int((sizes >= max(2, min(sizes[0] / 8, 10))).sum())
    if not contest.classes and sizes[classes:].sum() > max(30, sizes[0] / 50):
        labels, classes = np.minimum(labels, classes), classes + 1
    # An improbable peak can stand for a probable sum, unless it leaves most items alone.
    least = -10 if 2 * peak.classes > contest.n else -contest.n / 4
    if peak.strength < least or (contest.settled and classes <= best.classes):
        return
    if best.marginals is not None and match_items(best.labels, labels).all():
        return
    if 2 <= classes <= _most(contest, peak.fitter):
        yield peak.fitter.run(labels, classes, bool(contest.classes))


def under_each_model(contest: Contest) -> Iterator[Fit]:
    """From the best marginals, under the other model."""
    best = contest.best
    for fitter in contest.fitters if best.marginals is not None and best.strength > 0 else ():
        if fitter is not best.fitter and 2 <= best.classes <= fitter.passing.most_classes:
            yield fitter.run(
                renumber(best.labels), contest.classes or best.classes, bool(contest.classes)
            )


def _more_labels(contest: Contest) -> Iterator[Array]:
    """Look deeper in the spectrum. And cut the classes that have too few links at random, into
    parts of the others' size."""
    best, fitter = contest.best, contest.best.fitter
    most = min(fitter.passing.most_classes, contest.n // 3)
    if best.marginals is not None and not (contest.peak_is_clear or contest.classes):
        for growth in _GROWTHS[: 1 + best.is_weak]:
            more = math.ceil(growth * best.classes)
            if more <= most and contest.best.evidence < best.evidence + CLAIM:
                labels = fitter.spectrum.labels(more)  # from which weak classes would fade at once
                yield renumber(fitter.run(labels, more, True).labels) if best.is_weak else labels
    sparse, sizes = fitter.too_sparse(best.labels), np.bincount(best.labels)[best.labels]
    if sparse.mean() > (0 if best.marginals is not None else 1 / 3) and not sparse.all():
        parts = np.maximum(sizes // np.median(sizes[~sparse]), 2)
        part = (sparse * parts * fitter.search.random(contest.n)).astype(int)
        if (labels := renumber(best.labels + contest.n * part)).max() < most:
            yield labels


def more_classes(contest: Contest) -> Iterator[Fit]:
    """From more classes than the best has. If their number is told, the largest are then kept."""
    best, fitter = contest.best, contest.best.fitter
    if best.settled or best.strength <= 0 or is_close(contest):
        return
    for labels in _more_labels(contest):
        yield (fit := fitter.run(labels, int(labels.max()) + 1, False))
        if 0 < contest.classes < fit.classes:
            yield fitter.run(by_size(fit.labels)[0], contest.classes, True)
