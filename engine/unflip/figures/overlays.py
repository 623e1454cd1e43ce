"""Theory along a curve: the law, the bound, the genie's exact error, and the model's limits."""

import contextlib
import math
from collections.abc import Iterator, Sequence

import numpy as np

from unflip.arrays import Array
from unflip.methods.cuts.method import Bernstein, CutRule
from unflip.models.planted.setting import Setting
from unflip.reports.curves import Curve, is_measured
from unflip.theory.bound import log_failure_bound
from unflip.theory.genie import log_genie_error
from unflip.theory.law import log_law
from unflip.theory.limits import LIMITS

_LARGEST_GENIE = 10**5  # past this n, a line of exact errors takes too long to be worth drawing


def _settings_along(curve: Curve, count: int) -> Iterator[tuple[float, Setting]]:
    """The curve's own cells and about `count` between them."""
    places = [curve.place(row) for row in curve.rows]
    low, high = min(places), max(places)
    if curve.cell.parameter(curve.x).whole and low > 0:  # most of the change comes early
        early = np.geomspace(low, min(high, 30 * low), count)
        between = np.r_[early, np.geomspace(low, high, count // 4)].round()
    else:
        between = np.r_[
            np.linspace(low, high, count), np.geomspace(low, high, count) if low > 0 else []
        ]
    for place in sorted({*places, *between[(between >= low) & (between <= high)].tolist()}):
        if setting := curve.setting_at(place):
            yield place, setting


def _line(points: list[tuple[float, float]]) -> Array:
    """Two rows: places, and logarithms in base 10. Empty where theory says nothing."""
    telling = any(-math.inf < log < 0 for _, log in points)
    return np.array(points if telling else []).reshape(-1, 2).T / [[1], [math.log(10)]]


def bound_line(curve: Curve) -> Array:
    points = []
    applies = all(row.log10_failure_bound is not None for row in curve.rows)
    for place, setting in _settings_along(curve, 120) if applies else ():
        with contextlib.suppress(ValueError):
            told = setting.n, setting.told_p, setting.epsilon
            Bernstein().check_model(setting)
            points.append((place, log_failure_bound(*told) if setting.noise.is_symmetric else 0.0))
    return _line([(place, log or math.nan) for place, log in points])  # a bound of 1 says nothing


def law_line(curve: Curve, error: str) -> Array:
    """Against n, that of `thesis` keeps to one side of its sawtooth."""
    if not isinstance(method := curve.cell.known_method, CutRule) or not curve.cell.setting:
        return _line([])
    along = list(_settings_along(curve, 24))
    points = [
        curve.law_at(x, error) if curve.x == "n" else (x, log_law(method, each, error))
        for x, each in along
    ]
    return _line([(place, log or math.nan) for place, log in sorted(dict(points).items())])


def genie_logs(curve: Curve) -> Array:
    """At each measured row: its place, and the genie's error in log10."""
    rows = {curve.place(row): row.cell.setting for row in curve.rows if is_measured(row)}
    if not all(each and len(each.shares) > 1 and each.complete for each in rows.values()):
        raise ValueError(
            "the scale ratio needs the genie's error: give --sizes or --classes, and no --seen"
        )
    return _line(
        [
            (x, log_genie_error(each.fixed_sizes, each.noise))
            for x, each in sorted(rows.items())
            if each
        ]
    )


def genie_line(curve: Curve) -> Array:
    applies = curve.cell.setting and all(
        (row.classes or 0) > 1 and row.n <= _LARGEST_GENIE and row.seen == 1 for row in curve.rows
    )
    along = _settings_along(curve, 30) if applies else ()
    return _line([(place, log_genie_error(each.fixed_sizes, each.noise)) for place, each in along])


def limit_margins(setting: Setting | None) -> list[float]:
    """How far above each limit a setting lies. They hold for equal classes."""
    if setting is None or len(setting.shares) < 2 or len(set(setting.shares)) > 1 or setting.n < 2:
        return [math.nan] * len(LIMITS)
    return [
        min(ratio(setting.n, len(setting.shares), setting.noise), 1e6) - 1
        for ratio in LIMITS.values()
    ]


def crossings(places: Array, settings: Sequence[Setting | None]) -> Iterator[tuple[str, float]]:
    """Where a path of settings crosses each limit."""
    margins = np.array([limit_margins(setting) for setting in settings]).reshape(-1, len(LIMITS))
    for name, margin in zip(LIMITS, margins.T, strict=True):
        crossed = ((margin[:-1] > 0) != (margin[1:] > 0)) & np.isfinite(np.diff(margin))
        for i in np.flatnonzero(crossed):
            share = margin[i] / (margin[i] - margin[i + 1])
            yield name, places[i] + share * (places[i + 1] - places[i])


def limit_places(curve: Curve) -> Iterator[tuple[str, float]]:
    along = (
        dict(_settings_along(curve, 200)) if curve.cell.setting and curve.rows[0].classes else {}
    )
    return crossings(np.array(list(along)), list(along.values()))
