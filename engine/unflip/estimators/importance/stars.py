"""Redrawing the pairs of a few items, the *stars*, in either storage.

An item's *pattern* has a bit for each star, set if the pair is flipped.
"""

from typing import Any

from unflip.arrays import Array
from unflip.jit.compiling import generic, implements, kernel, signed, unsigned
from unflip.jit.intrinsics import count_bits, lowest_bit
from unflip.models.planted.draws import BlockDraw, Draw, PackedDraw
from unflip.relations.dense.packed import bit_word, fill_masks, toggle_bit
from unflip.relations.sparse.blocks import index_pairs


@generic
def open_stars(draw: Any, stars: Array) -> int:
    """Get a new instance ready for `write_stars`, which takes the number that this returns."""
    raise NotImplementedError


@generic
def write_stars(draw: Any, kept: int, stars: Array, patterns: Array) -> None:
    """Set the stars' pairs. A pair of stars is in the pattern of the later one."""
    raise NotImplementedError


@generic
def count_flips(draw: Any, counts: Array) -> None:
    """Set counts[c, x] to the flips between item x and class c."""
    raise NotImplementedError


@implements(open_stars, BlockDraw)
def _open_blocks(draw: BlockDraw, stars: Array) -> int:
    kept, pairs = 0, draw.pairs
    for index in range(draw.indptr[draw.labels.size] >> 1):
        x, y, plain = pairs[index, 0], pairs[index, 1], True
        for star in stars:
            plain &= (x != star) & (y != star)
        pairs[unsigned(kept), 0], pairs[unsigned(kept), 1] = x, y
        kept += plain
    return kept


@implements(write_stars, BlockDraw)
def _write_blocks(draw: BlockDraw, kept: int, stars: Array, patterns: Array) -> None:
    count, pairs = kept, draw.pairs
    for item in range(patterns.size):
        for role in range(stars.size if patterns[item] else 0):
            pairs[unsigned(count), 0], pairs[unsigned(count), 1] = item, stars[role]
            count += signed(patterns[item]) >> role & 1
    index_pairs(pairs, count, draw.indptr, draw.indices)


@implements(count_flips, BlockDraw)
def _count_in_blocks(draw: BlockDraw, counts: Array) -> None:
    for label in range(len(counts)):
        for x in range(draw.labels.size):
            counts[label, x] = 0
    for index in range(draw.indptr[draw.labels.size] >> 1):
        x, y = unsigned(draw.pairs[index, 0]), unsigned(draw.pairs[index, 1])
        counts[unsigned(draw.labels[y]), x] += 1
        counts[unsigned(draw.labels[x]), y] += 1


@implements(open_stars, PackedDraw)
def _open_packed(draw: PackedDraw, stars: Array) -> int:
    return 0


@implements(write_stars, PackedDraw)
def _write_packed(draw: PackedDraw, kept: int, stars: Array, patterns: Array) -> None:
    labels, bits = draw.labels, draw.bits
    for role in range(stars.size):
        star, before = stars[role], stars[max(role - 1, 0)]
        for first in range(0, labels.size, 32):
            changed = bit_word(bits, star, first >> 5)
            for item in range(first, min(first + 32, labels.size)):
                inside = draw.noise.blocks & (labels[unsigned(item)] == labels[unsigned(star)])
                changed ^= (signed(patterns[unsigned(item)]) >> role & 1 ^ inside) << (item & 31)
            while changed:
                item = first + lowest_bit(changed)
                changed &= changed - 1
                if item != star and item != before and item != stars[0]:
                    toggle_bit(bits, star, item)
                    toggle_bit(bits, item, star)


@implements(count_flips, PackedDraw)
def _count_in_packed(draw: PackedDraw, counts: Array) -> None:
    fill_masks(draw.labels, draw.masks)
    for label in range(len(counts)):
        for x in range(draw.labels.size):
            links = 0
            for word in range(draw.bits.shape[1]):
                links += count_bits(
                    bit_word(draw.bits, x, word) & bit_word(draw.masks, label, word)
                )
            inside = draw.noise.blocks and draw.labels[x] == label
            counts[label, x] = draw.sizes[label] - 1 - links if inside else links


@kernel
def _transpose(indptr: Array, indices: Array, cursors: Array, out: Array) -> None:
    for x in range(indptr.size - 1):
        for y in indices[indptr[x] : indptr[x + 1]]:
            out[cursors[y]] = x
            cursors[y] += 1


def sort_rows(draw: Draw) -> None:
    """Scoring takes the stars' flips in any order, but a `Relation` needs them sorted."""
    if isinstance(draw, BlockDraw):
        _transpose(
            draw.indptr, draw.indices[: draw.indptr[-1]].copy(), draw.indptr.copy(), draw.indices
        )
