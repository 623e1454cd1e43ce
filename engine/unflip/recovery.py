"""`scores` and `recover`: from one relation to its classes."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from unflip.analysis.errors import judge
from unflip.analysis.measures import ERRORS, Trial, measures_for
from unflip.arrays import Array
from unflip.checks import whole_number
from unflip.files.objects import as_relation, labels_of
from unflip.files.options import Options
from unflip.jit.team import Team, count_jobs
from unflip.methods.base import Context, Found, Method
from unflip.methods.table import find_methods
from unflip.models.base import Instance
from unflip.own.generators import keeping_global_generators
from unflip.own.measures import find_measures
from unflip.parameters.choices import only
from unflip.relations import scoring
from unflip.relations.inputs import NamedRelation, is_sparse, reordered
from unflip.relations.labels import renumber
from unflip.relations.relation import Relation
from unflip.relations.sparse.blocks import check_entries

if TYPE_CHECKING:
    from unflip.methods.search.local import Search


@dataclass(frozen=True, eq=False)
class Recovery:
    """The classes that a method found.

    `labels` count from 0 in the order of first items, and `items` are the items' names.
    `thresholds` are the rows' lowest accepted scores under a cut rule, and otherwise None.
    """

    method: str
    labels: Array
    thresholds: Array | None
    items: Sequence[Any]
    _relation: Relation = field(repr=False)
    _found: Found
    _seconds: float

    @cached_property
    def sizes(self) -> Array:
        """The size of each class."""
        return np.bincount(self.labels)

    @cached_property
    def _search(self) -> "Search":
        from unflip.methods.search.local import Search

        search = Search(self._relation, 0, Team())
        search.load(self.labels)
        return search

    @cached_property
    def _inside(self) -> tuple[int, int]:
        """The links inside classes, and the pairs there that were seen to have none."""
        partition = self._search.partition()
        return int(partition.inner.sum()), int(partition.missed.sum())

    @property
    def flips(self) -> int:
        """The pairs on which the relation differs from the labels."""
        return self._search.links - self._inside[0] + self._inside[1]

    @property
    def missed_rate(self) -> float:
        """The share of the seen pairs inside classes that have no link."""
        return self._inside[1] / max(sum(self._inside), 1)

    @property
    def false_rate(self) -> float:
        """The share of the seen pairs across classes that have a link."""
        across = self._search.seen - sum(self._inside)
        return (self._search.links - self._inside[0]) / max(across, 1)

    @property
    def evidence(self) -> float:
        """The log odds of these classes against none, at the fitted rates."""
        from unflip.methods.inference.answers import evidence_for

        if not 1 < self.sizes.size < self.labels.size:
            return 0.0
        if self._found.evidence is not None:
            return float(self._found.evidence)
        return evidence_for(self._search, self.labels)

    @property
    def misfit(self) -> float:
        """The most that a class's links fall short of the others' rate, in standard deviations."""
        return float(self._search.partition().misfits.max())

    @cached_property
    def confidence(self) -> Array | None:
        """For each item, the chance that its class is right: from `likelihood` and `belief`."""
        return self._found.confidence() if self._found.confidence else None

    def to_dense(self) -> Array:
        """The recovered rows, n × n. Those of a cut rule need not form a partition."""
        scoring.require_square(self.labels.size, 1, "the recovered relation")
        if self.thresholds is None:
            return np.equal.outer(self.labels, self.labels)
        return scoring.dense_rows(*self._relation.scoring_work(None), self.thresholds)

    def errors(self, truth: Any, measures: Any = None) -> dict[str, float | None]:
        """`misclassification`, `pair_error`, `ari`, `nmi` and `overlap`, as a sweep counts them.

        `truth` lists the known classes in the items' order, or is a mapping or a pandas series by
        item. With one true class, `overlap` is None. `measures` adds more, as in `sweep`.
        """
        truth = renumber(labels_of(truth, self.items, "the truth"))
        judged = self._found.judge(truth) if self._found.judge else judge(truth, self.labels)
        trial = Trial(truth, self.labels, judged[0], self._seconds, lambda: self._relation)
        asked = [each for each in find_measures(measures).values() if each.name not in ERRORS]
        values = {x.name: x.figure(trial) for x in measures_for(int(truth.max()) + 1, asked)}
        return {each.name: values.get(each.name) for each in measures_for(0, asked)}

    def plot(self, out: Any = None) -> Any:
        """The relation's matrix in class order, as a matplotlib figure; saved if `out` is given."""
        from unflip.figures.graphs import draw_classes

        return draw_classes(self._relation, self.labels, self.items, out)

    def __repr__(self) -> str:
        return (
            f"<Recovery by {self.method}: {self.labels.size:,} items, {self.sizes.size:,} classes>"
        )


def scores(relation: Any, *, jobs: int | None = None, storage: str = "auto") -> Any:
    """S = A·A - 2A + I: common neighbours off the diagonal, and degrees on it.

    Parameters
    ----------
    relation
        As in `recover`, with every pair seen.
    jobs
        The threads to use. Default: as many as the work repays.
    storage
        'auto', 'dense' or 'sparse'.

    Returns
    -------
    A CSR array for a SciPy sparse matrix, and otherwise n × n integers.

    Examples
    --------
    >>> unflip.scores([[1, 1, 1], [1, 1, 0], [1, 0, 1]]).tolist()
    [[2, 0, 0], [0, 1, 1], [0, 1, 1]]
    """
    stored = as_relation(relation, Options(storage=storage)).relation
    if not stored.complete:
        raise ValueError("scores need all pairs to be seen: put 0 or 1 in the empty cells")
    if is_sparse(relation):
        busiest = int((relation != 0).sum(axis=1).max()) - 1  # its neighbours all have it in common
        check_entries(busiest**2, "the sparse matrix of scores", 8)
        return scoring.sparse_scores(*stored.scoring_work(jobs))
    scoring.require_square(stored.n, 4, "the scores")
    return scoring.dense_scores(*stored.scoring_work(jobs))


def _find_by_name(method: Method, named: NamedRelation, context: Context) -> Found:
    """With the items sorted, so that the order of a file's rows changes nothing.

    Shorter names go first, which leaves numbered items as an array would have them.
    """
    names = [str(item) for item in named.items]
    order = sorted(sorted(range(len(names)), key=names.__getitem__), key=lambda x: len(names[x]))
    places = np.argsort(order).astype(np.int32)
    if np.array_equal(order, np.arange(places.size)):
        return method.find(named.relation, context)
    found = method.find(reordered(named.relation, places), context)
    confidence = found.confidence
    return found._replace(
        labels=found.labels[places], confidence=confidence and (lambda: confidence()[places])
    )


def recover(
    relation: Any,
    method: Any = "likelihood",
    *,
    p: float | str | None = None,
    epsilon: float | None = None,
    classes: int | None = None,
    effort: float | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    storage: str = "auto",
    threshold: float | None = None,
    symmetrize: str | None = None,
    at_most: float | None = None,
    unlisted: str | None = None,
) -> Recovery:
    """Recover classes from a noisy relation. Its diagonal is ignored.

    Parameters
    ----------
    relation
        A `Relation`, the result of `read`, a 0/1 array, a SciPy sparse matrix, a NetworkX or igraph
        graph, or a pandas frame. A masked or NaN cell is a pair that was not seen. Given a whole
        `Instance`, the method is told and seeded just as in that trial of a sweep.
    method
        NAME or NAME(key=value, ...), a callable from a relation to labels, or what `vary` gives.
        The next four are parameters of the method, and one that it lacks is refused.
    p, epsilon
        What `bernstein` and `thesis` must be told. `p` also fixes the rates of `likelihood`.
    classes
        Their number. `belief`, `spectral` and `bethe` need it, and `likelihood` can use it.
    effort
        A factor on the work of `editing`.
    seed
        Default: 0.
    jobs
        The threads among which the cut rules share their rows.
    storage
        'auto', 'dense' or 'sparse'.
    threshold, at_most, symmetrize, unlisted
        As in `read`.

    Returns
    -------
    A `Recovery`, with the `labels` and what is measured of them.

    Examples
    --------
    >>> instance = unflip.sample(300, p=0.2, classes=3)
    >>> found = unflip.recover(instance.relation)
    >>> found.sizes.tolist(), found.errors(instance.labels)["misclassification"]
    ([100, 100, 100], 0.0)
    """
    given = {"p": p, "epsilon": epsilon, "classes": classes, "effort": effort}
    choice = only("method", [each.adding(**given) for each in find_methods(method)])
    reading: dict[str, Any] = {"threshold": threshold, "at_most": at_most, "unlisted": unlisted}
    named = as_relation(relation, Options(**reading, symmetrize=symmetrize, storage=storage))
    stored, instance = named.relation, relation if isinstance(relation, Instance) else None
    chosen = choice.kind.given(choice.written, stored.n, instance.model.t if instance else None)
    key = (instance.seed, instance.trial) if instance else 0
    context = Context(
        key if seed is None else whole_number("seed", seed, 0, 2**128),
        Team(),
        chosen.tell(instance, instance.labels if instance else None),
        None if jobs is None else count_jobs(jobs),
    )
    chosen.check(stored.n, context.told, stored.complete)
    with keeping_global_generators() if chosen.own else contextlib.nullcontext():
        converted, start = chosen.convert(stored), time.process_time()
        if chosen.by_name and not isinstance(named.items, range):
            found = _find_by_name(chosen, named, context)
        else:
            found = chosen.find(converted, context)
    seconds = time.process_time() - start
    labels = renumber(found.labels)
    return Recovery(chosen.name, labels, found.thresholds, named.items, stored, found, seconds)
