"""S is symmetric, so as large a corner of it as the budget allows is worked out once and kept.

Its tiles on and below the diagonal lie row by row. The rest of S is worked out twice.
"""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline
from unflip.jit.vectors import LANES, copy_tile, keep_tile, mirror_tile
from unflip.relations.dense.adders import COLUMNS
from unflip.relations.dense.strips import score_type

SCORE_BUDGET = 1 << 30  # bytes
_LEAST_TO_KEEP = 640  # below this n, scoring a tile again is cheaper than mirroring it


class Corner(NamedTuple):
    tiles: Array
    side: int  # all the items, or whole panels of them


@inline
def tile_start(down: int, across: int) -> int:
    return (down * (down + 1) // 2 + across) * LANES * LANES


@inline
def count_bands(items: int) -> int:
    """A *band* is the rows, or the columns, of one tile."""
    return (items + LANES - 1) // LANES


def _layout(n: int) -> tuple[int, int]:
    """The corner's scores and its side."""
    most = math.isqrt(2 * SCORE_BUDGET // score_type(n).itemsize)
    side = min(n, most // COLUMNS * COLUMNS) * (n >= _LEAST_TO_KEEP)
    bands = -(-side // LANES)
    return bands * (bands + 1) // 2 * LANES * LANES, side


def corner_bytes(n: int) -> int:
    return _layout(n)[0] * score_type(n).itemsize


def empty_corner(n: int) -> Corner:
    scores, side = _layout(n)
    return Corner(np.empty(scores, score_type(n)), side)


@inline
def keep_strip(corner: Corner, strip: Array, first: int) -> None:
    """Keep the strip that starts at this row, up to the diagonal."""
    top, stride = first // LANES, strip.shape[1]
    for down in range(top, count_bands(min(first + len(strip), corner.side))):
        for across in range(down + 1):
            at = LANES * ((down - top) * stride + across)
            keep_tile(corner.tiles, tile_start(down, across), strip, at, stride)


@inline
def recall_strip(corner: Corner, strip: Array, first: int) -> int:
    """Fill in what is kept of the strip that starts at this row. Returns how many columns."""
    if first >= corner.side:
        return 0
    top, stride = first // LANES, strip.shape[1]
    for across in range(count_bands(corner.side)):
        for down in range(top, count_bands(min(first + len(strip), corner.side))):
            at = LANES * ((down - top) * stride + across)
            if across <= down:
                copy_tile(corner.tiles, tile_start(down, across), strip, at, stride)
            else:
                mirror_tile(corner.tiles, tile_start(across, down), strip, at, stride)
    return corner.side
