"""How a measure changes along a curve, in a sentence."""

import math

from unflip.analysis.measures import ERRORS, measure_named
from unflip.reports.curves import Curve
from unflip.results.rows import Result, format_log10


def course(curve: Curve, error: str) -> str:
    """Of any measure, by its mean. A change is claimed only if it is twice its standard error."""
    rows = [row for row in curve.best_rows(error) if row.estimate(error)[0] is not None]
    title, rows = measure_named(error).title, [row for row in rows if not row.unreliable]
    if not rows:
        return f"No row has a value of {error}."

    def mean(row: Result) -> float:
        return row.estimate(error)[0]

    def at(row: Result) -> str:
        value = format_log10(row.log10(error)[0]) if error in ERRORS else f"{mean(row):.3g}"
        return f"{value} at {curve.where(row)}"

    def change(one: Result, other: Result) -> int:
        if error in ERRORS:
            (_, low, high), (_, next_low, next_high) = one.log10(error), other.log10(error)
            return (next_low > high) - (next_high < low)
        spreads = [(x.get(f"{error}_sd"), x.trials) for x in (one, other)]
        doubt = 2 * math.sqrt(
            sum(math.inf if sd is None else sd**2 / count for sd, count in spreads)
        )
        return (mean(other) > mean(one) + doubt) - (mean(other) < mean(one) - doubt)

    first, last, verbs = rows[0], rows[-1], {1: "rose", -1: "fell"}
    if first is last:
        return f"The {title} is {at(last)}."
    for turn in (max(rows, key=mean), min(rows, key=mean)):
        if (way := change(first, turn)) and change(turn, last) == -way:
            then = f"then {verbs[-way]} to {at(last)}"
            return f"The {title} {verbs[way]} from {at(first)} to {at(turn)}, {then}."
    if way := change(first, last):
        return f"The {title} {verbs[way]} from {at(first)} to {at(last)}."
    return f"The {title} is {at(first)} and {at(last)}."
