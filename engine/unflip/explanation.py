"""`explain`: the rule's working on one small instance, step by step."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.checks import one_of, whole_number
from unflip.methods.cuts.method import CutRule
from unflip.methods.cuts.rules import cut_table, plain_rule
from unflip.methods.table import METHODS
from unflip.models.base import Instance
from unflip.models.planted.setting import Setting
from unflip.models.table import sample
from unflip.recovery import recover, scores

MAX_N = 2000
PRINTED_N = 60  # larger matrices are printed only on request
_LISTED = 60


def _matrix(values: Array, columns: range) -> Iterator[str]:
    width = len(str(max(values.max(), len(values)))) + 1
    yield " " * (width + 2) + "".join(f"{column:>{width}}" for column in columns)
    for item, row in enumerate(values.tolist()):
        yield f"{item:>{width}} |" + "".join(f"{value:>{width}}" for value in row)


def _listing(values: list[Any]) -> str:
    more = f" and {len(values) - _LISTED:,} more" if len(values) > _LISTED else ""
    return (" ".join(map(str, values[:_LISTED])) or "none") + more


class Explanation:
    """The working of a cut rule. Printing it gives the walk-through, and `plot` draws it.

    `cuts` has an array for each column of the chosen item's table, and `winner` is the winning cut.
    """

    def __init__(
        self, instance: Instance, method: str, item: int | None, matrices: bool | None
    ) -> None:
        self.instance, self.method, n = instance, method, instance.n
        self.found = recover(instance, method)
        assert instance.p is not None and instance.epsilon is not None
        self._true = np.equal.outer(instance.labels, instance.labels)
        self._noisy, self._rows = instance.relation.to_dense(), self.found.to_dense()
        self.clean_scores, self.noisy_scores = scores(self._true), scores(instance.relation)
        self.sorted_scores = -np.sort(-self.noisy_scores, axis=1)
        self.wrong_rows = np.flatnonzero((self._rows != self._true).any(axis=1))
        self.item = (
            int(self.wrong_rows[:1].sum()) if item is None else whole_number("item", item, 0, n - 1)
        )
        self._matrices = n <= PRINTED_N if matrices is None else matrices
        rule, row = (
            plain_rule(METHODS[method].skips, n, instance.p, instance.epsilon),
            self.sorted_scores[self.item],
        )
        cuts = np.arange(rule["first"][0], rule["last"][0] + 1)
        gaps = row[cuts - 1] - row[cuts]
        mean, variance, exponent, skipped = cut_table(rule, cuts, gaps)
        self.cuts = {
            **{"cut": cuts, "score": row[cuts - 1], "gap": gaps, "mean": mean},
            **{"deviation": np.sqrt(np.maximum(variance, 0)), "exponent": exponent},
            **{"bound": np.exp(-np.where(mean < gaps, np.nan, exponent)), "skipped": skipped > 0},
        }
        best = np.where(skipped, np.inf, exponent).argmin()
        self.winner = None if skipped.all() else int(cuts[best])

    def _instance_lines(self) -> Iterator[str]:
        instance = self.instance
        told = f"p = {instance.p:.4g}, epsilon = {instance.epsilon:.4g}"
        yield f"n = {instance.n}, {told}, method {self.method}"
        for label in np.unique(instance.labels):
            members = np.flatnonzero(instance.labels == label).tolist()
            yield f"class {label} ({len(members)} items): {_listing(members)}"
        for kind, pairs in (
            ("false", self._noisy > self._true),
            ("missed", self._noisy < self._true),
        ):
            yield f"{kind} links: {_listing([f'{x}-{y}' for x, y in np.argwhere(np.triu(pairs))])}"
        flips = (self._noisy != self._true).sum(axis=1)
        if flips.any():
            yield f"most flips at one item: {flips.max()}, at item {flips.argmax()}"

    def _matrix_lines(self) -> Iterator[str]:
        n = self.instance.n
        if not self._matrices:
            yield "\nThe score matrices are left out; --matrices prints them."
            return
        yield "\nClean scores (common neighbours; the degree on the diagonal)"
        yield from _matrix(self.clean_scores, range(n))
        yield "\nNoisy scores"
        yield from _matrix(self.noisy_scores, range(n))
        yield "\nNoisy scores, each row sorted (a cut m falls after column m)"
        yield from _matrix(self.sorted_scores, range(1, n + 1))

    def _cut_lines(self) -> Iterator[str]:
        size = self._true[self.item].sum()
        yield f"\nCuts of item {self.item}, whose class has {size} items. The smallest E wins."
        yield f"{'cut':>5}{'score':>7}{'gap':>5}{'mean':>10}{'deviation':>11}{'E':>11}{'bound':>12}"
        for cut, score, gap, mean, deviation, exponent, bound, skipped in zip(
            *self.cuts.values(), strict=True
        ):
            marks = {"skipped": skipped, "<- winner": cut == self.winner, "(true cut)": cut == size}
            shown = "-" if np.isnan(bound) else f"{bound:.4g}"
            figures = (
                f"{cut:5}{score:7}{gap:5}{mean:10.3f}{deviation:11.3f}{exponent:11.4f}{shown:>12}"
            )
            yield "  ".join([figures, *(mark for mark, applies in marks.items() if applies)])
        if self.winner is None:
            yield "Every cut is skipped, so the threshold is the top score."
        assert self.found.thresholds is not None
        members = np.flatnonzero(self._rows[self.item]).tolist()
        yield f"Threshold {self.found.thresholds[self.item]}. The row holds: {_listing(members)}"
        if self.wrong_rows.size:
            yield f"\nThis trial fails. Wrong rows: {_listing(self.wrong_rows.tolist())}"
        else:
            yield "\nEvery row is recovered exactly."

    def __repr__(self) -> str:
        return "\n".join([*self._instance_lines(), *self._matrix_lines(), *self._cut_lines()])

    def plot(self, out: Any = None) -> Any:
        """The true, noisy and recovered graphs and the scores, as a matplotlib figure."""
        from unflip.figures.graphs import draw_walk_through

        return draw_walk_through(
            self.instance.labels, self._noisy, self._rows, self.noisy_scores, out
        )


def explain(
    n: int | Instance = 25,
    p: float | str | None = None,
    epsilon: float | None = None,
    *,
    method: str = "bernstein",
    item: int | None = None,
    estimator: str = "plain",
    matrices: bool | None = None,
    **drawing: Any,
) -> Explanation:
    """Walk through a cut rule on one instance, of up to 2000 items.

    Parameters
    ----------
    n, p, epsilon, **drawing
        As in `sample` or `rare_failure`. In place of them all, n may be an `Instance`.
    method
        'bernstein' or 'thesis'.
    item
        The item whose cuts are listed, counted from 0. Default: the first wrong row.
    estimator
        'plain', or 'splitting' for a rare failure.
    matrices
        Whether to print the scores. Default: up to n = 60.

    Returns
    -------
    An `Explanation`: print it, or call its `plot`.

    Examples
    --------
    >>> "<- winner" in str(unflip.explain(25, seed=1))
    True
    """
    method = one_of(
        "method", method, [name for name, x in METHODS.items() if isinstance(x, CutRule)]
    )
    estimator = one_of("estimator", estimator, ("plain", "splitting"))
    if whole_number("n", n.n if isinstance(n, Instance) else n, 1) > MAX_N:
        raise ValueError(f"explain is for small instances, up to n = {MAX_N}")
    if isinstance(n, Instance):
        if unknown := drawing.keys() - {
            *Setting().parameters,
            "seed",
            "trial",
            "population",
            "mixing",
        }:
            raise TypeError(f"there is no parameter called {min(unknown)!r}")
        given = {"p": p, "epsilon": epsilon, "estimator": estimator != "plain" or None, **drawing}
        if unused := [name for name, value in given.items() if value is not None]:
            raise ValueError(f"{unused[0]} says how to draw an instance, and one is given already")
        instance = n
    elif estimator == "splitting":
        from unflip.estimators.splitting.failures import rare_failure

        instance = rare_failure(n, p, epsilon, method=method, **drawing)
    else:
        instance = sample(n, p, epsilon, **drawing)
    if not instance.relation.complete:
        raise ValueError("explain walks through a cut rule, which needs all pairs to be seen")
    return Explanation(instance, method, item, matrices)
