"""The axis of an error. Errors come as logarithms, since many lie far below the floats."""

import math
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, LogFormatter, LogLocator, MaxNLocator, NullFormatter

from unflip.arrays import Array

SCALES = ("log", "exponent", "linear", "ratio")
_DEEP = -40  # log10. Past it, a log axis would flatten the start of a curve
_FLOATS = -250


def _power(log10: float, _: Any = None) -> str:
    return "1" if log10 == 0 else f"$10^{{{log10:.0f}}}$"


class ErrorAxis:
    """On the scale 'exponent' the exponent itself is logarithmic, so exp(-c·n) is straight.

    On the scale 'ratio' it is divided by the genie's.
    """

    def __init__(self, scale: str | None, lowest: float) -> None:
        self.scale = scale or ("exponent" if lowest < _DEEP else "log")
        self._as_logs = self.scale == "exponent" or (self.scale == "log" and lowest < _FLOATS)

    def place(self, log10: Any, genie: Any = None) -> Array:
        log10 = np.array(log10, float)
        if self.scale == "ratio":
            return log10 / genie
        return np.maximum(log10, -1e12) if self._as_logs else 10 ** np.maximum(log10, -300)

    def room_under(self, lowest: float) -> float:
        """How far under the data the axis may go to show theory falling."""
        return min(lowest - 4, (30 if self.scale == "exponent" else 1) * lowest)

    def apply(self, ax: Any, lowest: float, highest: float) -> None:
        if self.scale == "ratio":
            ax.set_ylim(0, max(1.05, 1.05 * np.nan_to_num(ax.dataLim.y1, posinf=0, neginf=0)))
        elif self.scale == "linear":
            top = 10**highest if highest > _FLOATS else 1.0  # or every point is at 0
            ax.set_ylim(-0.03 * top, 1.05 * top)
        elif self.scale == "exponent":
            lowest = min(lowest, -2)
            ax.set_yscale("symlog", linthresh=1, linscale=0.35)
            ax.set_ylim(1.25 * lowest, 0.12)
            steps = (1, 2, 5) if lowest > -2e4 else (1,)
            ticks = [-step * 10**power for power in range(13) for step in steps]
            ax.set_yticks([0, *(tick for tick in ticks if tick >= 1.25 * lowest)])
            ax.set_yticks([], minor=True)
        elif self._as_logs:
            ax.set_ylim(1.04 * lowest, -0.03 * lowest)
            ax.yaxis.set_major_locator(MaxNLocator(integer=True))
        else:
            lowest = min(max(lowest, -280), -1)
            ax.set_yscale("log")
            ax.set_ylim(10 ** (1.04 * lowest) / 1.5, 1.2 * 10 ** (-0.03 * lowest))
        if self._as_logs:
            ax.yaxis.set_major_formatter(FuncFormatter(_power))


def is_logarithmic(name: str, places: Array) -> bool:
    """Whether a parameter's axis should be."""
    steps = np.diff(np.unique(places))
    even = steps.size > 1 and steps.max() < 1.5 * steps.min()
    return name == "n" or (not even and bool(places.max() > 30 * places.min() > 0))


def tick_plainly(axis: Any) -> None:
    """Readable ticks on a logarithmic axis that spans less than a decade or two."""
    low, high = axis.get_view_interval()
    if high < 60 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 8 * low else range(1, 10)))
        axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}")
        axis.set_minor_formatter(NullFormatter() if high > 2 * low else LogFormatter())


def short_count(count: int) -> str:
    """For example 200, 5k or 1M."""
    power = min(int(math.log10(count)) // 3, 4)
    return f"{count / 1000**power:.3g}{('', 'k', 'M', 'G', 'T')[power]}"
