"""Theory along a curve: the proved bound, and the genie's exact error."""

import contextlib
import math
from collections.abc import Iterator

import numpy as np

from unflip.analysis.bound import log_failure_bound
from unflip.analysis.limits import genie_error
from unflip.arrays import Array
from unflip.model.parameters import Setting, check_told, make_setting
from unflip.sweeps.curves import Curve

_LARGEST_GENIE = 10**5  # past this n, a line of exact errors takes too long to be worth drawing


def _settings_along(curve: Curve, count: int) -> Iterator[tuple[float, Setting]]:
    """The curve's own cells and about `count` between them."""
    first, places = curve.rows[0], [curve.place(row) for row in curve.rows]
    low, high = min(places), max(places)
    if curve.x == "n":  # most of the change comes early
        between = np.r_[
            np.geomspace(low, min(high, 30 * low), count), np.geomspace(low, high, count // 4)
        ]
        between = between.round()
    else:
        between = np.r_[
            np.linspace(low, high, count), np.geomspace(low or high or 1, high or 1, count)
        ]
    for place in sorted({*places, *between[(between >= low) & (between <= high)].tolist()}):
        n, p = (place, first.p_formula) if curve.x == "n" else (first.n, place)
        with contextlib.suppress(ValueError):  # a formula need not make sense between cells
            yield place, make_setting(n, p, curve.epsilon, curve.shares)


def bound_line(curve: Curve) -> Array:
    """Two rows: places, and log10 of the proved bound there. Empty where it says nothing."""
    points = []
    for place, setting in _settings_along(curve, 120) if curve.method == "bernstein" else ():
        with contextlib.suppress(ValueError):
            told = setting.n, setting.p, setting.epsilon
            check_told("bernstein", *told)
            points.append((place, log_failure_bound(*told) / math.log(10)))
    return np.array(points if any(bound for _, bound in points) else []).reshape(-1, 2).T


def genie_line(curve: Curve) -> Array:
    """Two rows: places, and the genie's misclassification there."""
    applies = len(curve.shares) > 1 and curve.rows[-1].n <= _LARGEST_GENIE
    points = [
        (place, genie_error(setting.fixed_sizes.tolist(), setting.p))
        for place, setting in (_settings_along(curve, 30) if applies else ())
        if setting.p < 0.5
    ]
    return np.array(points if any(error for _, error in points) else []).reshape(-1, 2).T
