"""Adding up packed rows, 512 columns at a time, with carry-save adders.

A count is held in *planes*: plane i has bit i of the count of each column, in 16 words.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from unflip.jit.compiling import intrinsic
from unflip.jit.intrinsics import INT64
from unflip.jit.vectors import LANES, Memory, spread

COLUMNS = 32 * LANES
AT_ONCE = 16  # rows
_INT = types.int64


@intrinsic
def add_rows(
    typing: Any, panels: Any, panel: Any, rows: Any, at: Any, planes: Any, depth: Any
) -> Any:
    """Add 16 rows of the panel, whose offsets are at rows[at:], to `depth` planes (4 or more)."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = Memory(context, builder, panels, args[0], args[1])
        offsets = Memory(context, builder, rows, args[2], args[3])
        counts = Memory(context, builder, planes, args[4], INT64(0))
        low = [counts.load(INT64(LANES * level)) for level in range(4)]

        def carry(level: int, first: int) -> Any:
            """What 2^level rows from `first` on carry out of the planes under this level."""
            if level == 0:
                offset = builder.extract_element(offsets.load(INT64(first), 1), INT64(0))
                return source.load(builder.zext(offset, INT64))
            a, b = carry(level - 1, first), carry(level - 1, first + (1 << level - 1))
            odd, held = builder.xor(a, b), low[level - 1]
            low[level - 1] = builder.xor(odd, held)
            return builder.or_(builder.and_(a, b), builder.and_(odd, held))

        carried = cgutils.alloca_once_value(builder, carry(4, 0))
        for level, plane in enumerate(low):
            counts.store(INT64(LANES * level), plane)
        with cgutils.for_range_slice(builder, INT64(4), args[5], INT64(1)) as (high, _):
            place, bit = builder.mul(high, INT64(LANES)), builder.load(carried)
            held = counts.load(place)
            counts.store(place, builder.xor(held, bit))
            builder.store(builder.and_(held, bit), carried)

    return types.void(panels, _INT, rows, _INT, planes, _INT), generate


@intrinsic
def read_planes(
    typing: Any, planes: Any, depth: Any, base: Any, start: Any, less: Any, out: Any, at: Any
) -> Any:
    """out[at + i] = base[start + i] + the count of column i - less, for each column."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counts = Memory(context, builder, planes, args[0], INT64(0))
        bases = Memory(context, builder, base, args[2], args[3])
        target = Memory(context, builder, out, args[5], args[6])
        kind, words = ir.VectorType(target.element, LANES), 4
        less = spread(builder, builder.trunc(args[4], target.element))
        flags = ir.VectorType(ir.IntType(1), LANES)
        with cgutils.for_range_slice(builder, INT64(0), INT64(LANES), INT64(words)) as (word, _):
            sums = [cgutils.alloca_once_value(builder, kind(None)) for _ in range(2 * words)]
            with cgutils.for_range(builder, args[1]) as loop:
                level = builder.sub(builder.sub(args[1], INT64(1)), loop.index)
                bits = counts.load(builder.add(builder.mul(level, INT64(LANES)), word), words)
                halves = builder.bitcast(bits, ir.VectorType(ir.IntType(16), 2 * words))
                for half, total in enumerate(sums):
                    ones = builder.bitcast(builder.extract_element(halves, INT64(half)), flags)
                    doubled = builder.add(builder.load(total), builder.load(total))
                    builder.store(builder.sub(doubled, builder.sext(ones, kind)), total)
            for half, total in enumerate(sums):
                place = builder.add(builder.mul(word, INT64(32)), INT64(LANES * half))
                value = builder.add(builder.load(total), bases.load(place))
                target.store(place, builder.sub(value, less))

    return types.void(planes, _INT, base, _INT, _INT, out, _INT), generate
