"""What a sweep showed, in a few sentences for each curve."""

import itertools
import math
from collections.abc import Callable
from typing import Any

from unflip.analysis.measures import ERRORS, FAILURE_RATE
from unflip.methods.cuts.method import Thesis
from unflip.methods.cuts.rules import has_spare_cut
from unflip.reports.axes import rank_axes
from unflip.reports.course import course
from unflip.reports.curves import Curve, group_curves, is_measured
from unflip.reports.decay import decay
from unflip.results.format import gather_results
from unflip.results.rows import Result, figure_in, format_log10
from unflip.theory.critical import right_in_limit


def _trend(curve: Curve, seen: list[Result]) -> str:
    """A change is claimed only between intervals that do not overlap."""

    def at(row: Result) -> str:
        return f"{format_log10(row.log10_failure_rate)} at {curve.where(row)}"

    def under(lower: Result, higher: Result) -> bool:
        return lower.log10_failure_rate_high < higher.log10_failure_rate_low

    first, last, lowest = seen[0], seen[-1], min(seen, key=lambda row: row.log10_failure_rate_high)
    if first is last:
        return f"The failure rate is {at(last)}."
    if all(row.failures == row.trials for row in curve.rows):
        return f"Every trial failed from {curve.where(first)} to {curve.where(last)}."
    if under(lowest, first) and under(lowest, last):
        return f"The failure rate fell from {at(first)} to {at(lowest)}, then rose to {at(last)}."
    if under(last, first) or under(first, last):
        verb = "fell" if under(last, first) else "rose"
        return f"The failure rate {verb} from {at(first)} to {at(last)}."
    return f"The failure rate is {at(first)} and {at(last)}, which trials do not tell apart."


def _sawtooth(curve: Curve, seen: list[Result]) -> str:
    """See docs/experiments.md."""

    applies = curve.cell.known_method == Thesis() and curve.x == "n"
    for dip, after in itertools.pairwise(seen if applies else []):
        rises = dip.log10_failure_rate_high < after.log10_failure_rate_low
        if (
            rises
            and has_spare_cut(dip.n, dip.epsilon)
            and not has_spare_cut(after.n, after.epsilon)
        ):
            return (
                f"It dips at {curve.where(dip)}, as wherever round(εn) is under ⌈εn⌉: the rule "
                "then has a cut inside the smallest class to fall back on if it skips the true one."
            )
    return ""


def _unseen(curve: Curve, clean: list[Result]) -> str:
    first, last = curve.where(clean[0]), curve.where(clean[-1])
    highs = [format_log10(row.log10_failure_rate_high, up=True) for row in clean]
    if first == last:
        return f"No trial failed at {first} (rate under {highs[0]})."
    return f"No trial failed from {first} (rate under {highs[0]}) to {last} (under {highs[-1]})."


def _theory(curve: Curve) -> str:
    critical, last = curve.critical_p() if curve.constant_p else None, curve.rows[-1]
    if critical is not None and curve.x == "p":
        return f"As n grows, the error goes to zero for p below {critical:.3f}."
    if critical is not None and curve.x == "n" and last.p > critical:
        smallest = min(curve.shares) / sum(curve.shares)
        if not right_in_limit(curve.shares, curve.epsilon or smallest, last.p):
            return f"p is past the critical value, {critical:.3f}: the error will not fall to zero."
    if curve.x == "n" and last.log10_failure_bound and last.log10_failure_bound > -math.inf:
        bound = format_log10(last.log10_failure_bound, up=True)
        return f"At {curve.where(last)} the rate is proved to be at most {bound}."
    return ""


def _findings(curve: Curve, trend: Callable[[Curve, list[Result]], str]) -> list[Any]:
    rows = curve.best_rows(FAILURE_RATE)
    seen = [row for row in rows if is_measured(row)]
    ends = ([*itertools.takewhile(lambda x: not is_measured(x), rows[::way])] for way in (-1, 1))
    unmeasured = max(ends, key=len)  # the easy end
    clean = sorted((row for row in unmeasured if row.failures == 0), key=curve.place)
    caveats = dict.fromkeys(
        f"Mind that {row.estimator} {row.caveat}." for row in rows if row.caveat
    )
    return [
        *(seen and trend(curve, seen), _sawtooth(curve, seen), decay(curve)),
        clean and _unseen(curve, clean),
        *(
            f"{curve.where(row)} is unreliable: {row.unreliable}."
            for row in curve.rows
            if row.unreliable
        ),
        *(*caveats, _theory(curve)),
    ]


def _sentences(curve: Curve, error: str | None) -> list[Any]:
    """Failures are the news until every trial has one."""
    if error is None and not all(row.failures == row.trials for row in curve.rows):
        error = FAILURE_RATE
    if error == FAILURE_RATE:
        return _findings(curve, _trend)
    if (error := error or ERRORS[0]) in ERRORS:
        return _findings(curve, lambda curve, _: course(curve, error))
    return [course(curve, error)]


def summarize(rows: Any, error: str | None = None) -> list[str]:
    """Say how the errors were seen to change, how they decay, and what theory adds.

    Parameters
    ----------
    rows
        Results, the paths of results files, or a pandas frame of results.
    error
        The measure to speak of. Default: the failure rate, or where every trial failed, the
        misclassification.

    Returns
    -------
    A line of text for each curve.

    Examples
    --------
    >>> unflip.summarize(unflip.sweep(50, trials=100))
    ['bernstein, p = 1/n, ε = 0.3: No trial failed at n = 50 (rate under 0.037).']
    """
    rows, curves = gather_results(rows), []
    error = error and figure_in(rows, error)
    while rows:  # methods that lack the first axis get another
        axis = rank_axes(rows)[0]
        curves += group_curves([row for row in rows if row.get(axis) is not None], axis)
        rows = [row for row in rows if row.get(axis) is None]
    return [
        f"{curve.name}: {' '.join(filter(None, _sentences(curve, error)))}".strip()
        for curve in curves
    ]
