"""`editing`: the partition that needs the fewest flips, by annealing and recombination."""

import itertools
import math

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from unflip.arrays import Array
from unflip.jit.compiling import kernel
from unflip.jit.team import Team
from unflip.methods.search.local import Partition, Search
from unflip.methods.search.triples import unproved_flips
from unflip.relations.inputs import store
from unflip.relations.relation import Relation

_TEMPERATURES = (0.45, 3.0, 0.8, 12.0, 0.55, 30.0, 1.6, 6.0)  # where successive rounds start
_CONFIRMATIONS = 4
_COLDEST = 0.12
_PASSES_PER_ITEM = 1000
_BUDGET = (3e8, 3e9)  # nanoseconds by `_pass_cost`: for small inputs, and for the largest
_SPARSE_DEGREE = 8
_PROVED_DEGREE = 64  # the mean, up to which a proof is quick to seek
_NEARLY_PROVED = 0.02  # the share of flips that may lack a proof, for annealing only near them
_NEAR_PASSES = 200


def _descend(search: Search) -> Partition:
    """Move and merge until nothing gains. Each step saves a flip, so this ends."""
    while search.move_items(search.fewest_flips) or search.merge_classes(search.fewest_flips):
        pass
    return search.partition()


@kernel
def _breadth_first(indptr: Array, indices: Array, roots: Array, met: Array, order: Array) -> None:
    """Each component from the first of `roots` that is in it."""
    done = count = 0
    for root in roots:
        if not met[root]:
            met[root], order[count] = True, root
            count += 1
        while done < count:
            for y in indices[indptr[order[done]] : indptr[order[done] + 1]]:
                if not met[y]:
                    met[y], order[count] = True, y
                    count += 1
            done += 1


def _first_order(relation: Relation) -> Array | None:
    """Breadth first where links are few: growing in that order is optimal on paths and cycles."""
    if 2 * relation.links > _SPARSE_DEGREE * relation.n:
        return None
    (indptr, indices), order = relation.neighbours(), np.empty(relation.n, np.int32)
    roots = np.argsort(np.diff(indptr), kind="stable")  # any other sort depends on the processor
    _breadth_first(indptr, indices, roots, np.zeros(relation.n, bool), order)
    return order


def recombine(old: Partition, new: Partition) -> Array:
    """In each region where two partitions differ independently, the one with fewer flips."""
    offset, classes = old.sizes.size, old.sizes.size + new.sizes.size
    overlaps = (np.ones(old.labels.size, bool), (old.labels, offset + new.labels))
    regions = connected_components(coo_array(overlaps, shape=(classes, classes)), directed=False)[1]
    savings = np.concatenate([old.missed - old.inner, new.inner - new.missed])
    take_new = np.bincount(regions, savings) >= 0
    return np.where(take_new[regions[old.labels]], offset + new.labels, old.labels)


def _is_rigid(search: Search, best: Partition) -> bool:
    """Whether no item leaves its class when warmed, and fresh starts all end at the same cost."""
    for _ in range(_CONFIRMATIONS):
        rigid = search.move_items(search.fewest_flips, np.ones(1)) == 0
        if rigid:
            order = np.argsort(search.random(search.n), kind="stable")
            search.grow(search.fewest_flips, order.astype(np.int32))
        if not rigid or _descend(search).flips(search.links) != best.flips(search.links):
            return False
    return True


def _pass_cost(search: Search, classes: int) -> float:
    """Roughly the nanoseconds of a pass, from figures that do not depend on the storage."""
    return 60 * search.n + min(16 * search.links, 2 * classes * search.n)


def _anneal(search: Search, best: Partition, effort: float, most_passes: float) -> Partition:
    """Rounds of annealing from the partition that the search holds, to better `best`."""
    budget = min(max(_BUDGET[0], 2e6 * (search.n - 300)), _BUDGET[1])
    cost = _pass_cost(search, int(np.count_nonzero(best.sizes)))
    passes = effort * min(budget / cost, most_passes)
    length = int(min(max(math.sqrt(3 * passes), 4), 1000))
    for hottest in itertools.islice(itertools.cycle(_TEMPERATURES), math.ceil(passes / length)):
        search.move_items(search.fewest_flips, np.geomspace(hottest, _COLDEST, length))
        search.load(recombine(best, _descend(search)))
        best = search.partition()
    return _descend(search)


def _anneal_near(search: Search, labels: Array, flips: Array, effort: float) -> Partition:
    """Only among the classes of these flips' items, and those that they have links to."""
    links = search.relation.to_sparse()
    near = links[np.flatnonzero(np.isin(labels, labels[flips]))].indices
    items = np.flatnonzero(np.isin(labels, labels[near]))
    part = Search(store(links[items][:, items]), search.key.tolist(), search.team)
    part.load(labels[items])
    labels[items] = search.n + _anneal(part, part.partition(), effort, _NEAR_PASSES).labels
    search.load(labels)
    return _descend(search)


def edit(relation: Relation, seed: object, team: Team, effort: float = 1.0) -> Partition:
    """The best partition found. Unless the input is easy, the time is in proportion to `effort`."""
    search = Search(relation, seed, team)
    search.grow(search.fewest_flips, _first_order(relation))
    best = _descend(search)
    # Growing finds any partition that needs no flip, so one flip cannot be bettered.
    if (flips := best.flips(search.links)) <= 1:
        return best
    if relation.complete and flips < search.links <= _PROVED_DEGREE * search.n / 2:
        if not (unproved := unproved_flips(relation, best.labels)).size:
            return best
        if effort <= 1 and len(unproved) <= _NEARLY_PROVED * flips:
            return _anneal_near(search, best.labels, unproved, effort)
    if effort <= 1 and _is_rigid(search, best):
        return best
    return _anneal(search, best, effort, _PASSES_PER_ITEM * search.n)
