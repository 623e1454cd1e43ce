"""The search in p or t: scan, bisect, then fit a line to pairs of cells around the answer.

No place is probed twice, so a search that is resumed from its checkpoint takes the same steps.
"""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from unflip.thresholds.readings import Answer, Probe, Reading, Steps, Z

_SCANNED = 9
_REACH = 2.5  # pairs stand this many tolerances from the answer, where their slope is well seen
_WIDEST = 0.05  # and at most this share of the range, where the curve is still straight
_CERTAIN = 1.7  # the caution for a bracket, as the closest of many readings is picked
_MOST_ROUNDS = 60
_MOST_EFFORT = 1e7


def scan_places(low: float, high: float, tiny: bool) -> list[float]:
    """Even steps, and if `tiny` values matter, a step for each power of ten under the first."""
    places = np.linspace(low, high, _SCANNED).tolist()
    if tiny and 0 < 3 * low < places[1]:
        count = math.ceil(math.log10(places[1] / low))
        places += np.geomspace(low, places[1], count + 1)[1:-1].tolist()
    return sorted(float(f"{place:.9g}") for place in places)


def fit_root(readings: Sequence[Reading]) -> tuple[float, float, float] | None:
    """Where a weighted line crosses 0, with Fieller's interval, which is infinite if the slope is
    in doubt."""
    usable = [each for each in readings if 0 < each.deviation < math.inf]
    if len({each.place for each in usable}) < 2:
        return None
    x, y, weights = np.array([(each.place, each.excess, each.deviation**-2) for each in usable]).T
    centre, level = np.average([x, y], axis=1, weights=weights)
    spread = weights @ (x - centre) ** 2
    if not (slope := weights @ ((x - centre) * y) / spread):
        return None
    root, doubt = -level / slope, Z**2 / (spread * slope**2)
    if doubt >= 1:
        return centre + root, -math.inf, math.inf
    half = math.sqrt(doubt * (root**2 + (1 - doubt) * spread / weights.sum()))
    return centre + root, centre + (root - half) / (1 - doubt), centre + (root + half) / (1 - doubt)


def _other_crossings(scan: Sequence[Reading], last: int) -> str:
    """Of a scan whose last crossing follows this index."""
    bad = scan[last].excess > 0
    others = [each.place for each in scan[:last] if (each.excess > 0) != bad and each.side()]
    if not others:
        return ""
    where = f"from {others[0]:.3g} to {others[-1]:.3g}" if others[1:] else f"at {others[0]:.3g}"
    return f"not monotone: the target is also {'met' if bad else 'missed'} {where}"


class _Search:
    def __init__(self, low: float, high: float, tolerance: Callable[[float], float]) -> None:
        self.ends, self.tolerance = (low, high), tolerance
        self.readings: list[Reading] = []
        self.rising, self.answer, self._used = 1, Answer(), set[float]()

    def probes(self, places: Sequence[float], effort: float) -> list[Probe]:
        """At places with few digits, none of which was used before."""
        probes = []
        for place in places:
            place = float(f"{min(max(place, self.ends[0]), self.ends[1]):.6g}")
            step = 1e-6 * (self.ends[1] - self.ends[0]) + 1e-10 * abs(place)
            inwards = math.copysign(step, sum(self.ends) / 2 - place)
            while place in self._used:
                place = float(f"{place + inwards:.12g}")
            self._used.add(place)
            probes.append(Probe(place, effort))
        return probes

    def bracket(self, centre: float) -> tuple[float, float]:
        """The nearest places on each side that are certainly on their sides of the target."""
        sides = [(each.place, self.rising * each.side(_CERTAIN)) for each in self.readings]
        return (
            max(
                (place for place, side in sides if side < 0 and place < centre),
                default=self.ends[0],
            ),
            min(
                (place for place, side in sides if side > 0 and place > centre),
                default=self.ends[1],
            ),
        )

    def bisect(self, left: float, right: float) -> Steps:
        """Until a reading is too close to the target to say which way to go."""
        while True:
            centre = math.sqrt(left * right) if 0 < 3 * left < right else (left + right) / 2
            self.answer = Answer(centre, *self.bracket(centre))
            if right - left <= self.tolerance(centre):
                return self.answer
            (reading,) = yield self.probes([centre], 1), self.answer
            self.readings += [reading] if reading else []
            if not reading or (not reading.side() and math.isfinite(reading.excess)):
                return self.answer
            left, right = (left, centre) if self.rising * reading.excess > 0 else (centre, right)

    def refine(self, centre: float, reach: float) -> Steps:
        effort = 1.0
        for _ in range(_MOST_ROUNDS):
            tolerance = self.tolerance(centre)
            _, low, high, _ = self.answer
            if low is not None and high is not None and high - low <= 2 * tolerance:
                return self.answer
            if effort > _MOST_EFFORT:
                break
            pair = yield self.probes([centre - reach, centre + reach], effort), self.answer
            self.readings += filter(None, pair)
            fit = fit_root([x for x in self.readings if abs(x.place - centre) <= 1.5 * reach])
            steep = not all(each and math.isfinite(each.deviation) for each in pair)
            sides = [self.rising * math.copysign(1, each.excess) for each in pair if each]
            moved = fit[0] if fit and math.isfinite(fit[1]) else centre - reach * sum(sides) / 2
            moved = min(
                max(moved, centre - 2 * reach, self.ends[0]), centre + 2 * reach, self.ends[1]
            )
            low, high = self.bracket(moved)
            if fit and abs(fit[0] - centre) <= reach and fit[2] - fit[1] < high - low:
                low, high = max(fit[1], self.ends[0]), min(fit[2], self.ends[1])
            width, self.answer = (high - low) / 2, Answer(moved, low, high)
            if width > 2 * tolerance and reach > _REACH * tolerance and width < reach:
                effort *= 2
            elif not steep or not sum(sides):
                effort *= min(max(0.7 * (width / tolerance) ** 2 - 1, 1), 3)
            centre, reach = moved, min(reach, max(_REACH * tolerance, width))
            reach *= 0.6 if steep and not sum(sides) else 1
        return self.answer._replace(note="the tolerance was not reached: the curve is nearly flat")


def search_rate(low: float, high: float, tolerance: Callable[[float], float], tiny: bool) -> Steps:
    """The last place from `low` to `high` at which the error crosses the target."""
    search = _Search(low, high, tolerance)
    places = scan_places(low, high, tiny)
    scan = list(filter(None, (yield search.probes(places, 1), Answer())))
    if len({each.excess > 0 for each in scan}) < 2 and (near := [x for x in scan if not x.side()]):
        again = yield search.probes([each.place for each in near], 8), Answer()
        scan = sorted([*(each for each in scan if each not in near), *filter(None, again)])
    changes = [(a.excess > 0) != (b.excess > 0) for a, b in itertools.pairwise(scan)]
    if not any(changes):
        verb = "met" if scan and scan[0].excess <= 0 else "missed"
        return Answer(
            note=f"the target is {verb} at every value tried, from {low:.3g} to {high:.3g}"
        )
    last = len(changes) - 1 - changes[::-1].index(True)
    (left, *_), (right, excess, *_) = scan[last : last + 2]
    search.readings, search.rising = scan, 1 if excess > 0 else -1
    centre, inner, outer, _ = yield from search.bisect(left, right)
    assert centre is not None and inner is not None and outer is not None
    reach = min((outer - inner) / 4, _WIDEST * (high - low), centre / 3 if tiny else math.inf)
    answer = yield from search.refine(
        centre, max(reach, min(tolerance(centre), (right - left) / 4))
    )
    return answer._replace(
        note="; ".join(filter(None, (answer.note, _other_crossings(scan, last))))
    )
