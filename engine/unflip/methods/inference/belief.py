"""`belief`, which is told the number of classes.

It passes messages from the spectrum's guess and, unless that is clear, from a climbed partition.
"""

from functools import partial

import numpy as np

from unflip.analysis.errors import match_items
from unflip.jit.team import Team
from unflip.methods.base import MAX_TOLD_CLASSES, Found
from unflip.methods.inference.answers import HOPELESS, by_size, evidence_of, from_beliefs, from_peak
from unflip.methods.inference.climbing import NEVER, Climber, start_climb
from unflip.methods.inference.marginals import Beliefs, Passing
from unflip.methods.inference.spectrum import FEW_CLASSES, Spectrum
from unflip.methods.search.local import Search
from unflip.methods.search.moves import clear_state
from unflip.relations.relation import Relation

_SMALL_CLASS = 50  # items. Smaller classes need stirring to form


def _climb(climber: Climber, classes: int) -> None:
    search = climber.search
    clear_state(*search.work)
    start_climb(*search.work, climber.totals)
    climber.try_each_start()
    if classes > search.n / _SMALL_CLASS or classes > MAX_TOLD_CLASSES:
        climber.stir()


def _keep_largest(climber: Climber, classes: int) -> Found:
    """For more classes than messages can hold: the items of the smallest join the others."""
    climber.learn_sizes()
    search, (labels, _) = climber.search, by_size(climber.best.labels)
    for _ in range(3):
        search.load(labels, classes)
        search.move_items(climber.best.weights._replace(opening=NEVER))
        labels = by_size(search.state.labels)[0]
    climber.best = climber.best._replace(labels=np.minimum(labels, classes - 1))
    return from_peak(climber)._replace(evidence=None)


def _from_spectrum(passing: Passing, classes: int) -> tuple[Beliefs, bool]:
    """A run, and whether it is so clear that no other start is worth its time."""
    spectrum = Spectrum(passing.search, passing.products)
    run = passing.run(spectrum.labels(classes), classes, firm=True)
    return run, spectrum.negative == classes - 1 and passing.is_clear(run)


def told_classes(
    relation: Relation, classes: int, seed: object, team: Team, p: float | None = None
) -> Found:
    """The likeliest class of each item, among this many."""
    if classes == 1:
        return Found(np.zeros(relation.n, np.int32), None, partial(np.ones, relation.n))
    search = Search(relation, seed, team)
    climber = Climber(search, p)
    passing, run, clear = Passing(search, climber.totals), None, False
    # With so few links, most pairs inside k classes have none, and no climb would end sharp.
    if classes <= MAX_TOLD_CLASSES and 2 * classes * search.links < search.seen:
        passing.require_memory(classes)
        if classes <= FEW_CLASSES:
            run, clear = _from_spectrum(passing, classes)
    if not clear:
        _climb(climber, classes)
        if climber.best.sharp and np.unique(climber.best.labels).size == classes:
            return from_peak(climber)
        if classes > MAX_TOLD_CLASSES:
            return _keep_largest(climber, classes)
    if run is None:
        passing.require_memory(classes)
        run, clear = _from_spectrum(passing, classes)
    if not clear:
        if run.evidence > 0 and classes > 2:
            climber.refine(run.labels)
        peak = climber.best
        if peak.evidence > HOPELESS and not match_items(run.labels, peak.labels).all():
            other = passing.run(by_size(peak.labels)[0], classes, firm=True)
            run = max(run, other, key=evidence_of)
    return from_beliefs(passing, run, told=True)
