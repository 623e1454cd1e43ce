"""What a trial is expected to cost with each *kernel*, or way to score, and the choice of one.

The estimates also size the slices and batches; no result depends on them. They come from timings
on this processor, once a long job has made them, and until then from those in `timings.json`.
"""

import bisect
import contextlib
import functools
import json
import math
import zlib
from pathlib import Path

from unflip.jit.cache import cache_folder
from unflip.jit.compiling import CPU_FEATURES
from unflip.saving import replacing

STORAGES = ("auto", "dense", "sparse")
STORAGE_OF = {"counted": "dense", "summed": "dense", "listed": "sparse", "scattered": "sparse"}
# How the three terms of a trial's time grow with n: alone, with each item's flips, and its paths.
# Adding rows is part n², and part n³, as each strip reads the whole relation from memory.
_POWERS = {"counted": (3, 1, 0), "summed": (2.5, 2, 0), "listed": (1, 1, 1), "scattered": (2, 1, 1)}

Timings = dict[str, list[list[float]]]  # for each kernel, rows of n and those three terms


def _own_file() -> Path:
    return cache_folder() / f"timings-{zlib.crc32(CPU_FEATURES.encode()):08x}.json"


@functools.cache
def own_timings() -> Timings:
    """Those of this processor, if it has been timed."""
    try:
        return json.loads(_own_file().read_text())
    except (OSError, ValueError):
        return {}


@functools.cache
def _first_timings() -> Timings:
    return json.loads(Path(__file__).with_name("timings.json").read_text())


def keep_timings(timings: Timings) -> None:
    """Use these from now on. Like compiled code, they are lost if the cache cannot be written."""
    own_timings().update(timings)
    with contextlib.suppress(ValueError), replacing(_own_file()) as file:
        file.write(json.dumps(timings).encode())


def kernel_seconds(kernel: str, n: int, flips: float, paths: float) -> float:
    """`flips`, and `paths` of two flips, are for each item."""
    table, counts = (own_timings() or _first_timings())[kernel], (1, flips, paths)

    def at(row: list[float], growth: float = 1.0) -> float:
        terms = zip(row[1:], counts, _POWERS[kernel], strict=True)
        return sum(term * count * growth**power for term, count, power in terms)

    above = bisect.bisect([row[0] for row in table], n)
    if above == len(table):
        return at(table[-1], n / table[-1][0])
    if above == 0:
        return at(table[0])
    low, high = table[above - 1 : above + 1]
    return at(low) * (at(high) / at(low)) ** math.log(n / low[0], high[0] / low[0])


def fastest_kernel(storage: str, n: int, flips: float, paths: float) -> tuple[float, str]:
    """Its seconds and its name. A kernel's name in place of a storage leaves no choice."""
    kernels = [name for name in STORAGE_OF if storage in (name, STORAGE_OF[name])]
    # Under the least n that was timed, a storage's second kernel would not repay compiling it.
    kernels = kernels[: 1 + (n >= _first_timings()[kernels[-1]][0][0])]
    return min((kernel_seconds(name, n, flips, paths), name) for name in kernels)
