"""What a sweep showed, in a line or two for each curve."""

import itertools
import math
from typing import Any

from unflip.analysis.limits import right_in_limit
from unflip.sweeps.curves import Curve, choose_axis, group_curves, is_measured
from unflip.sweeps.estimates import Result
from unflip.sweeps.results import gather_results


def format_power(log10: float) -> str:
    """A bound from its logarithm, rounded up, however far below the floats it lies."""
    if log10 == -math.inf:
        return "0"
    exponent = math.floor(log10)
    mantissa = math.ceil(10 ** (log10 - exponent + 1) - 1e-9) / 10
    mantissa, exponent = (1.0, exponent + 1) if mantissa >= 10 else (mantissa, exponent)
    return f"{mantissa * 10**exponent:.2g}" if exponent > -4 else f"{mantissa:.1f}e{exponent:03}"


def _trend(curve: Curve, seen: list[Result]) -> str:
    """A change is claimed only between intervals that do not overlap."""
    first, last = seen[0], seen[-1]
    start, end = (f"{row.failure_rate:.2g} at {curve.where(row)}" for row in (first, last))
    if curve.place(first) == curve.place(last):
        return f"The failure rate is {end}."
    if all(row.failures == row.trials for row in curve.rows):
        return f"Every trial failed from {curve.where(first)} to {curve.where(last)}."
    lowest = min(seen, key=lambda row: row.failure_rate_high)
    if lowest.failure_rate_high < min(first.failure_rate_low, last.failure_rate_low):
        dip = f"{lowest.failure_rate:.2g} at {curve.where(lowest)}"
        return f"The failure rate fell from {start} to {dip}, then rose to {end}."
    if last.failure_rate_high < first.failure_rate_low:
        return f"The failure rate fell from {start} to {end}."
    if last.failure_rate_low > first.failure_rate_high:
        return f"The failure rate rose from {start} to {end}."
    return f"The failure rate is {start} and {end}, which trials do not tell apart."


def _unseen(curve: Curve, clean: list[Result]) -> str:
    first, last = curve.where(clean[0]), curve.where(clean[-1])
    highs = [format_power(math.log10(row.failure_rate_high)) for row in clean]
    if first == last:
        return f"No trial failed at {first} (rate under {highs[0]})."
    return f"No trial failed from {first} (rate under {highs[0]}) to {last} (under {highs[-1]})."


def _theory(curve: Curve) -> str:
    critical, last = curve.critical_p() if curve.constant_p else None, curve.rows[-1]
    if critical is not None and curve.x == "p":
        return f"As n grows, the error goes to zero for p below {critical:.3f}."
    if critical is not None and last.p > critical:
        smallest = min(curve.shares) / sum(curve.shares)
        if not right_in_limit(curve.shares, curve.epsilon or smallest, last.p):
            return f"p is past the critical value, {critical:.3f}: the error will not fall to zero."
    if curve.x == "n" and last.log10_failure_bound:
        bound = format_power(last.log10_failure_bound)
        return f"At {curve.where(last)} the rate is proved to be at most {bound}."
    return ""


def summarize(rows: Any) -> list[str]:
    """For each curve: how the failure rate was seen to change, and what theory adds."""
    rows, lines = gather_results(rows), []
    for curve in group_curves(rows, choose_axis(rows)):
        seen = [row for row in curve.rows if is_measured(row)]
        outward = curve.rows[:: -1 if curve.x == "n" else 1]  # from the easiest cell
        unmeasured = itertools.takewhile(lambda row: not is_measured(row), outward)
        clean = sorted((row for row in unmeasured if row.failures == 0), key=curve.place)
        doubts = [
            f"{curve.where(row)} is unreliable: {row.unreliable}."
            for row in curve.rows
            if row.unreliable
        ]
        sentences = [
            seen and _trend(curve, seen),
            clean and _unseen(curve, clean),
            *doubts,
            _theory(curve),
        ]
        lines.append(f"{curve.name}: {' '.join(str(text) for text in sentences if text)}")
    return lines
