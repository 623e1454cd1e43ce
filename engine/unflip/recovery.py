"""`scores` and `recover`: from one relation to its classes."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from unflip.analysis.errors import judge
from unflip.analysis.measures import MEASURES, measures_for
from unflip.arrays import Array
from unflip.checks import positive_number, whole_number
from unflip.files.objects import as_relation
from unflip.files.options import Options
from unflip.jit.team import Team, count_jobs
from unflip.methods.cuts.rows import find_labels, find_thresholds, judge_rules
from unflip.methods.cuts.rules import check_told, cut_rule
from unflip.methods.hints import Found, Hints, trial_hints
from unflip.methods.own import keeping_global_generators
from unflip.methods.table import METHODS, Method, find_method
from unflip.models.planted.draws import Instance
from unflip.parameters.formulas import probability
from unflip.relations import scoring
from unflip.relations.inputs import is_instance, is_sparse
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
    _rule: Array | None
    _found: Found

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
        from unflip.methods.inference.posterior import fit_state, totals_of

        if not 1 < self.sizes.size < self.labels.size:
            return 0.0
        if self._found.evidence is not None:
            return float(self._found.evidence)
        return fit_state(self._search.state, totals_of(self._search))[0]

    @cached_property
    def confidence(self) -> Array | None:
        """For each item, the chance that its class is right: from `likelihood` and `belief`."""
        return self._found.confidence() if self._found.confidence else None

    def to_dense(self) -> Array:
        """The recovered rows, n × n. Those of a cut rule need not form a partition."""
        scoring.require_square(self.labels.size, 1, "the recovered relation")
        if self.thresholds is None:
            return np.equal.outer(self.labels, self.labels)
        return scoring.dense_rows(*_scoring_work(self._relation, None), self.thresholds)

    def errors(self, truth: Any) -> dict[str, float | None]:
        """`misclassification`, `pair_error`, `ari`, `nmi` and `overlap`, as a sweep counts them.

        `truth` lists the known classes in the items' order, or is a mapping or a pandas series by
        item. With one true class, `overlap` is None.
        """
        if isinstance(truth, Mapping) or is_instance(truth, "pandas", "Series"):
            if missing := [item for item in self.items if item not in truth]:
                raise ValueError(f"the truth has no class for the item {missing[0]!r}")
            truth = [truth[item] for item in self.items]
        truth, n = np.asarray(truth), self.labels.size
        if truth.shape != (n,):
            raise ValueError(f"the truth must have one label for each of {n} items")
        truth = renumber(truth)
        if self._rule is None:
            judged = judge(truth, self.labels)
        else:
            rows, scratch = self._relation.rows_against(truth), np.empty((1, n), np.int32)
            judged = judge_rules(rows, self._rule, Team(), self._relation.scoring_seconds, scratch)
        values = {each.name: each.value(judged, n) for each in measures_for(int(truth.max()) + 1)}
        return {name: values.get(name) for name in MEASURES}

    def plot(self, out: Any = None) -> Any:
        """The relation's matrix in class order, as a matplotlib figure; saved if `out` is given."""
        from unflip.figures.graphs import draw_classes

        return draw_classes(self._relation, self.labels, self.items, out)

    def __repr__(self) -> str:
        return (
            f"<Recovery by {self.method}: {self.labels.size:,} items, {self.sizes.size:,} classes>"
        )


def _scoring_work(relation: Relation, jobs: int | None) -> tuple[list[Any], Team, float]:
    team = Team.for_work(relation.scoring_seconds, jobs)
    return relation.rows(team.threads), team, relation.scoring_seconds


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
        return scoring.sparse_scores(*_scoring_work(stored, jobs))
    scoring.require_square(stored.n, 4, "the scores")
    return scoring.dense_scores(*_scoring_work(stored, jobs))


def _cut(relation: Relation, rule: Array, jobs: int | None) -> tuple[Array, Array]:
    relation.check_hubs()
    rows, team, seconds = _scoring_work(relation, jobs)
    thresholds = np.empty((1, relation.n), np.int32)
    find_thresholds(rows, rule, team, seconds, thresholds)
    return find_labels(rows[0], thresholds[0], team, seconds), thresholds[0]


_HOW_TO_TELL = {
    "p": "p",
    "epsilon": "epsilon",
    "classes": "the number of classes (--classes)",
    "noise": "the true rates",
    "truth": "classes, so it runs in sweeps only, or on an Instance",
}


def _gather_hints(method: Method, source: Any, n: int, given: dict[str, Any]) -> Hints:
    """What the user gives, and for an instance the rest of what a sweep would tell the method."""
    hints = Hints(0, Team())
    if isinstance(source, Instance):
        hints = trial_hints(method.told, source, source.trial, source.labels, hints.team)
    checks: dict[str, Any] = {
        "seed": lambda value: whole_number("seed", value, 0, 2**128),
        "p": lambda value: probability("p", value, n),
        "epsilon": lambda value: positive_number("epsilon", value),
        "classes": lambda value: whole_number("classes", value, 1, n),
        "effort": lambda value: positive_number("effort", value),
    }
    hints = hints._replace(**{name: checks[name](x) for name, x in given.items() if x is not None})
    if any(getattr(hints, name) is None for name in method.told):
        needs = " and ".join(_HOW_TO_TELL[name] for name in method.told)
        raise ValueError(f"{method.name} must be told {'both ' * (len(method.told) == 2)}{needs}")
    if hints.classes is not None and "classes" not in method.told + method.takes:
        able = [each.name for each in METHODS.values() if "classes" in each.told + each.takes]
        raise ValueError(
            f"{method.name} cannot be told the number of classes; {', '.join(able)} can"
        )
    method.check_classes(hints.classes or 1)
    if hints.p is not None:
        check_told(method.name, n, hints.p, hints.epsilon if method.cuts else None)
    return hints


def recover(
    relation: Any,
    method: Any = "likelihood",
    *,
    p: float | str | None = None,
    epsilon: float | None = None,
    classes: int | None = None,
    effort: float = 1.0,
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
        A method's name, or a callable from a relation to labels.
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
    chosen, jobs = find_method(method), None if jobs is None else count_jobs(jobs)
    named = as_relation(
        relation,
        Options(
            threshold=threshold,
            at_most=at_most,
            symmetrize=symmetrize,
            unlisted=unlisted,
            storage=storage,
        ),
    )
    stored, thresholds, rule = named.relation, None, None
    given = {"seed": seed, "p": p, "epsilon": epsilon, "classes": classes, "effort": effort}
    chosen.check_seen(stored.complete)
    hints = _gather_hints(chosen, relation, stored.n, given)
    if chosen.cuts:
        rule = cut_rule(chosen.name, stored.n, hints.p, hints.epsilon)
        labels, thresholds = _cut(stored, rule, jobs)
        found = Found(labels)
    else:
        converted = chosen.convert(stored) if chosen.convert else stored
        with contextlib.nullcontext() if chosen.built_in else keeping_global_generators():
            found = chosen.run(converted, stored.n, hints)
    return Recovery(
        chosen.name, renumber(found.labels), thresholds, named.items, stored, rule, found
    )
