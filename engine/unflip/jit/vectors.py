"""Vector code for packed rows, 16 items at a time.

A *panel* holds 16 packed rows word by word, so that one load fetches the same 32-bit word of all
16. A *tile* is 16 × 16 scores. Offsets count elements from the start of a contiguous array.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from unflip.jit.compiling import HAS_VECTOR_POPCOUNT, intrinsic
from unflip.jit.intrinsics import INT32, INT64, call_llvm

LANES = 16
_WORDS = ir.VectorType(INT32, LANES)
_BYTES = ir.VectorType(ir.IntType(8), 4 * LANES)
# Without a 32-bit vector popcount, counting in bytes and widening now and then is faster.
_WORDS_PER_BYTE_SUM = 31
_ROWS_AT_ONCE = 16 if HAS_VECTOR_POPCOUNT else 2


class Memory:
    """Loads and stores in one array, checked when Numba checks bounds."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any, offset: Any) -> None:
        self.context, self.builder, self.offset = context, builder, offset
        self.array = context.make_array(kind)(context, builder, value)
        self.element = context.get_data_type(kind.dtype)

    def _address(self, index: Any, lanes: int) -> Any:
        builder = self.builder
        index = builder.add(self.offset, index)
        if self.context.enable_boundscheck:
            for end in (index, builder.add(index, INT64(lanes - 1))):
                cgutils.do_boundscheck(self.context, builder, end, self.array.nitems)
        kind = ir.VectorType(self.element, lanes)
        return builder.bitcast(builder.gep(self.array.data, [index]), kind.as_pointer())

    def load(self, index: Any, lanes: int = LANES) -> Any:
        return self.builder.load(self._address(index, lanes), align=1)

    def store(self, index: Any, vector: Any) -> None:
        kind = ir.VectorType(self.element, LANES)
        vector = vector if vector.type == kind else self.builder.trunc(vector, kind)
        self.builder.store(vector, self._address(index, LANES), align=1)


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(_WORDS, lanes))


def spread(builder: Any, value: Any) -> Any:
    """A scalar, or a vector of one, in every lane."""
    if not isinstance(value.type, ir.VectorType):
        value = builder.insert_element(ir.VectorType(value.type, 1)(None), value, INT32(0))
    return _shuffle(builder, value, value, [0] * LANES)


def _lane_mask(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), INT64)


def _widen(builder: Any, sums: Any) -> Any:
    """Add up the four bytes of each word."""
    words = builder.bitcast(sums, _WORDS)
    for shift, mask in ((8, 0x00FF00FF), (16, 0x0000FFFF)):
        upper = builder.lshr(words, _WORDS([shift] * LANES))
        words = builder.add(
            *(builder.and_(half, _WORDS([mask] * LANES)) for half in (words, upper))
        )
    return words


def _count_common(
    builder: Any, rows: Memory, lanes: list[Any], step: int, panel: Memory, words: Any
) -> list[Any]:
    """popcount(row & each row of the panel), for rows that start at `lanes` and go by `step`."""
    kind = _WORDS if HAS_VECTOR_POPCOUNT else _BYTES
    run = words if HAS_VECTOR_POPCOUNT else INT64(_WORDS_PER_BYTE_SUM)
    totals = [cgutils.alloca_once_value(builder, _WORDS(None)) for _ in lanes]
    with cgutils.for_range_slice(builder, INT64(0), words, run) as (start, _):
        sums = [cgutils.alloca_once_value(builder, kind(None)) for _ in lanes]
        stop = builder.add(start, run)
        stop = builder.select(builder.icmp_signed("<", stop, words), stop, words)
        with cgutils.for_range_slice(builder, start, stop, INT64(1)) as (word, _):
            others = panel.load(builder.mul(word, INT64(LANES)))
            for lane, partial in zip(lanes, sums, strict=True):
                mine = rows.load(builder.add(builder.mul(word, INT64(step)), lane), 1)
                common = builder.bitcast(builder.and_(spread(builder, mine), others), kind)
                counts = call_llvm(builder, "ctpop", common)
                builder.store(builder.add(builder.load(partial), counts), partial)
        for total, partial in zip(totals, sums, strict=True):
            counts = builder.load(partial)
            counts = counts if HAS_VECTOR_POPCOUNT else _widen(builder, counts)
            builder.store(builder.add(builder.load(total), counts), total)
    return [builder.load(total) for total in totals]


_INT = types.int64


@intrinsic
def score_tile(
    typing: Any, panels: Any, rows: Any, columns: Any, words: Any, out: Any, at: Any, stride: Any
) -> Any:
    """The tile of common neighbours of the panels at `rows` and `columns`, into `out`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = (Memory(context, builder, panels, args[0], args[i]) for i in (1, 2))
        target = Memory(context, builder, out, args[4], args[5])
        with cgutils.for_range_slice(builder, INT64(0), INT64(LANES), INT64(_ROWS_AT_ONCE)) as at:
            lanes = [builder.add(at[0], INT64(row)) for row in range(_ROWS_AT_ONCE)]
            scores = _count_common(builder, left, lanes, LANES, right, args[3])
            for lane, row in zip(lanes, scores, strict=True):
                target.store(builder.mul(lane, args[6]), row)

    return types.void(panels, _INT, _INT, _INT, out, _INT, _INT), generate


@intrinsic
def score_panel(
    typing: Any, bits: Any, row: Any, panels: Any, panel: Any, words: Any, out: Any, at: Any
) -> Any:
    """The bits that the packed row at `row` shares with each row of one panel, into `out`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mine = Memory(context, builder, bits, args[0], args[1])
        others = Memory(context, builder, panels, args[2], args[3])
        (scores,) = _count_common(builder, mine, [INT64(0)], 1, others, args[4])
        Memory(context, builder, out, args[5], args[6]).store(INT64(0), scores)

    return types.void(bits, _INT, panels, _INT, _INT, out, _INT), generate


def _tile_copier(transposed: bool, outwards: bool = True) -> Any:
    @intrinsic
    def copy(typing: Any, tiles: Any, tile: Any, out: Any, at: Any, stride: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            ends = [
                (Memory(context, builder, tiles, args[0], args[1]), INT64(LANES)),
                (Memory(context, builder, out, args[2], args[3]), args[4]),
            ]
            (source, step), (target, stride) = ends if outwards else ends[::-1]
            rows = [source.load(builder.mul(INT64(row), step)) for row in range(LANES)]
            zipped = [lane // 2 + LANES * (lane % 2) for lane in range(2 * LANES)]
            for _ in range(4 if transposed else 0):  # four perfect shuffles transpose
                rows = [
                    _shuffle(builder, rows[row], rows[row + LANES // 2], half)
                    for row in range(LANES // 2)
                    for half in (zipped[:LANES], zipped[LANES:])
                ]
            for row, scores in enumerate(rows):
                target.store(builder.mul(INT64(row), stride), scores)

        return types.void(tiles, _INT, out, _INT, _INT), generate

    return copy


copy_tile = _tile_copier(transposed=False)
mirror_tile = _tile_copier(transposed=True)
keep_tile = _tile_copier(transposed=False, outwards=False)


def _comparer(relation: str) -> Any:
    @intrinsic
    def compare(typing: Any, values: Any, at: Any, bound: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            memory = Memory(context, builder, values, args[0], args[1])
            bounds = spread(builder, builder.trunc(args[2], memory.element))
            flags = builder.icmp_unsigned(relation, memory.load(INT64(0)), bounds)
            return _lane_mask(builder, flags)

        return _INT(values, _INT, _INT), generate

    return compare


# (values, at, bound) -> a mask with bit i set if values[at + i] compares so with the bound
lanes_at_least = _comparer(">=")
lanes_equal = _comparer("==")
