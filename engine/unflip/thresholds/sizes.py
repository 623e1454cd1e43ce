"""The search in n: the size from which the error stays under the target.

Rounding makes the error a sawtooth in n, so an answer holds only once the next sizes are checked.
"""

from collections.abc import Callable

from unflip.thresholds.readings import Answer, Probe, Reading, Steps

_GROWTH = 1.5
_IN_A_ROW = 3
_TEETH = 10  # sizes in a row that are checked; round(εn) repeats within this many for most ε
_CAUTION = 1.2  # as cells are looked at several times
_MOST_EFFORT = 256  # about 3,000 failures, which tell an error from the target to 4%


def _answer(readings: dict[float, Reading], first: int, last: int) -> tuple[int, int, int]:
    """One past the last size that misses the target, surely misses it, and may miss it."""
    ordered = sorted(readings.values())

    def after(bad: Callable[[Reading], bool]) -> tuple[int, int]:
        worst = max((int(each.place) for each in ordered if bad(each)), default=first - 1)
        return worst + 1, min((int(x.place) for x in ordered if x.place > worst), default=last)

    low = after(lambda each: each.side(_CAUTION) > 0)[0]
    high = after(lambda each: each.side(_CAUTION) >= 0)[1]
    return min(sum(after(lambda each: each.excess > 0)) // 2, high), min(low, high), high


def _climb(first: int, last: int, reach: int, readings: dict[float, Reading]) -> Steps:
    """Grow until some sizes in a row meet the target, and then in longer steps up to `reach`."""
    size, met = first, 0
    while True:
        (reading,) = yield [Probe(size, 1)], Answer()
        if reading:
            readings[size], met = reading, met + 1 if reading.excess <= 0 else 0
        if size >= (top := last if met < _IN_A_ROW else reach):
            return Answer()
        size = min(round(size * (_GROWTH if met < _IN_A_ROW else _GROWTH**2)), top)


def search_size(first: int, last: int, reach: int, tolerance: Callable[[float], float]) -> Steps:
    """`reach` is the largest size at which it is affordable to see that the target is still met."""
    readings: dict[float, Reading] = {}
    yield from _climb(first, last, reach, readings)
    if not readings or readings[max(readings)].excess > 0:
        met = [n for n, each in readings.items() if each.side() < 0]
        once = f", though it is met at n = {max(met):,}" if met else ""
        verb = "missed" if met else "still missed"
        return Answer(note=f"the target is {verb} at n = {max(readings, default=last):,}{once}")
    efforts = dict.fromkeys(readings, 1.0)
    effort, smallest = 1.0, int(min(readings))
    while effort <= _MOST_EFFORT:
        value, low, high = _answer(readings, smallest, last)
        answer, width = Answer(value, low, high), 2 * tolerance(value)
        if high - low <= width:
            sizes = [n for n in range(high, min(high + _TEETH, last + 1)) if n not in efforts]
            if not sizes:
                break
            effort = 1
        else:
            # Only the ends of the interval need to be settled, and they are on either side.
            inner = [value - int(width / 2) - 1, value + int(width / 2)]
            unsure = [n for n, x in readings.items() if n > inner[1] and x.side(_CAUTION) >= 0]
            sizes = [int(n) for n in {*inner, *unsure} if low <= n < high]
            if all(efforts.get(n, 0) >= effort for n in sizes):
                effort *= 2
            sizes = sorted(n for n in sizes if efforts.get(n, 0) < effort)
        efforts |= dict.fromkeys(sizes, effort)
        found = yield [Probe(n, effort) for n in sizes], answer
        readings |= {each.place: each for each in found if each}
    else:
        return answer._replace(note="the tolerance was not reached: the error is near the target")
    earlier = [n for n, each in readings.items() if n < low and each.side() < 0]
    if earlier:
        return answer._replace(note=f"not monotone: the target is also met at n = {min(earlier):,}")
    return answer._replace(note="the target is met at the smallest size tried" * (low == smallest))
