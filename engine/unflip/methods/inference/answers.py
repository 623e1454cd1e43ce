"""`likelihood`, and `belief`, which is the same with the number of classes told."""

from functools import partial

import numpy as np

from unflip.arrays import Array
from unflip.jit.team import Team
from unflip.methods.base import Found
from unflip.methods.inference import confidence
from unflip.methods.inference.climbing import CLAIM, start_climb
from unflip.methods.inference.contest import Contest
from unflip.methods.inference.degrees import find_hubs, has_favourites
from unflip.methods.inference.fits import Fit, Fitter
from unflip.methods.inference.loop import improve
from unflip.methods.inference.partitions import cut_down
from unflip.methods.search.editing import edit
from unflip.methods.search.local import Search
from unflip.relations.relation import Relation, from_pairs


def _unclaimed(fitter: Fitter, labels: Array) -> Found:
    return Found(labels, 0.0, partial(confidence.of_partition, Fit(fitter, labels, 0), labels))


def _answer(contest: Contest, start: Array) -> Found:
    """The best fit, if it beats chance, with each class held together by its links."""
    best, fitter, search = contest.best, contest.plain, contest.plain.search
    told = contest.classes
    fewest_flips = partial(edit, search.relation, contest.seed, search.team, effort=0.02)
    claimed = best.settled or best.evidence > contest.chance + CLAIM
    if (not claimed or best.is_vague) and search.fits_most_links(start):  # which noise seldom does
        if not (contest.peak_is_clear or 0 < told < contest.peak.classes):
            return _unclaimed(fitter, cut_down(fewest_flips().labels, told))
        best = contest.partition
    elif not (claimed or told):
        labels = np.arange(search.n) * (2 * search.links <= search.seen)  # which has fewer flips
        labels = search.held_together(labels)[0]
        return Found(labels, 0.0, partial(confidence.of_no_classes, search, labels))
    labels, loose = best.fitter.search.held_together(best.labels)
    if loose.mean() > 0.25 and contest.peak_is_clear:
        labels, loose = search.held_together((best := contest.partition).labels)
    if told:  # pieces would be more classes than were told
        labels, loose = best.labels, loose & False
    if loose.mean() > 0.5 and search.fits_most_links(edited := fewest_flips().labels):
        return _unclaimed(fitter, edited)  # the evidence was for classes that are none
    evidence = None if best.marginals is None else best.evidence - contest.chance
    return Found(labels, evidence, partial(confidence.of_fit, best, labels, loose, told))


def _without_hubs(contest: Contest, p: float | None) -> Found | None:
    """Links that fall on all classes alike say nothing, and neither model expects so many. So the
    classes are sought without them. The hubs, and items with no other link, then join those."""
    relation, team = contest.plain.search.relation, contest.plain.search.team
    hubs = None if contest.settled else find_hubs(relation.degrees)
    if hubs is None or not hubs.size or len(contest.fitters) == 1:
        return None
    pairs = np.column_stack(relation.pairs())
    rest = from_pairs(relation.n, pairs[~np.isin(pairs, hubs).any(axis=1)])
    found, fitter = most_likely(rest, contest.seed, team, p, contest.classes), contest.fitters[-1]
    stranded = np.flatnonzero((rest.degrees == 0) & (relation.degrees > 0))
    trivial = not 1 < np.unique(found.labels).size < rest.n
    if trivial or (found.evidence == 0 and stranded.size > rest.n / 4):
        return None  # whatever classes there are, the hubs' links make them
    if has_favourites(relation, hubs, found.labels):
        return None
    search, weights = fitter.search, fitter.weigh(found.labels)[1]
    search.move_some(weights._replace(opening=-np.inf) if contest.classes else weights, stranded)
    labels = search.state.labels - 1
    return found._replace(labels=labels if contest.classes else search.held_together(labels)[0])


def _by_links_alone(search: Search, seed: object, classes: int) -> Found | None:
    """Where the pairs that were seen lie mostly inside small classes, few are seen across, and
    nothing would speak against merging those. So an unseen pair is then taken for no link."""
    links = search.relation.with_gaps(None)
    alone, seen = (Fitter(Search(x, seed, search.team)) for x in (links, search.relation.seen))
    start_climb(*alone.search.work, alone.totals)
    if seen.weigh(alone.climb().labels)[0] <= CLAIM:
        return None
    found = most_likely(links, seed, search.team, None, classes)
    search.hold(found.labels)
    if 2 * search.partition().flips(search.links) >= search.links:
        return None  # they only look alike
    evidence = (
        evidence_for(alone.search, found.labels) if found.evidence is None else found.evidence
    )
    return found._replace(evidence=evidence)


def most_likely(
    relation: Relation, seed: object, team: Team, p: float | None = None, classes: int = 0
) -> Found:
    """The fit with most evidence, among those with at most this many classes if that is not 0."""
    if classes == 1:
        return Found(np.zeros(relation.n, np.int32), None, partial(np.ones, relation.n))
    fitter = Fitter(search := Search(relation, seed, team), p)
    clean, start = start_climb(*search.work, fitter.totals), search.state.labels - 1
    if clean and relation.complete and classes in (0, start.max() + 1):
        return Found(start, None, partial(np.ones, search.n))
    if 0 < 2 * classes * search.links < search.seen and classes <= fitter.passing.most_classes:
        fitter.passing.require_memory(classes)  # k classes are so sparse that no climb will settle
    if not relation.complete and p is None and (found := _by_links_alone(search, seed, classes)):
        return found
    contest = Contest(fitter.climb(start), seed, classes)
    if found := _without_hubs(contest, p):
        return found
    improve(contest)
    return _answer(contest, start)


def evidence_for(search: Search, labels: Array) -> float:
    """Of any partition: under the better model, against the better one with no classes."""
    contest = Contest(Fit(Fitter(search), labels, 0.0), 0)
    return max(fitter.weigh(labels)[0] for fitter in contest.fitters) - contest.chance
