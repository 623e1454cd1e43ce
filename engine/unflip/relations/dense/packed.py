"""Packed bits: row x has bit y set if x and y are linked. The diagonal and all padding are zero."""

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline, kernel, signed, unsigned
from unflip.jit.intrinsics import stack_words


def packed_bytes(n: int) -> int:
    return 128 * (-(-n // 32)) ** 2


def empty_bits(n: int) -> Array:
    """No links, in whole blocks of 32 × 32 bits."""
    words = -(-n // 32)
    return np.zeros((32 * words, words), np.uint32)


@inline
def toggle_bit(bits: Array, x: int, y: int) -> None:
    bits[unsigned(x), unsigned(y >> 5)] ^= 1 << (y & 31)


@inline
def clear_bits(bits: Array) -> None:
    for x in range(bits.shape[0]):
        for word in range(bits.shape[1]):
            bits[x, word] = 0


@kernel
def add_transpose(source: Array, target: Array, lower_only: bool) -> None:
    """target |= the transpose of source, or of its blocks on and below the diagonal."""
    block = stack_words(32)
    for down in range(source.shape[1]):
        for across in range(down + 1 if lower_only else source.shape[1]):
            for row in range(32):
                block[row] = source[32 * down + row, across]
            for width, mask in (
                (16, 0xFFFF), (8, 0xFF00FF), (4, 0xF0F0F0F), (2, 0x33333333), (1, 0x55555555)
            ):  # fmt: skip
                for pair in range(16):
                    row = 2 * pair - (pair & (width - 1))
                    moved = (block[row] >> unsigned(width) ^ block[row + width]) & unsigned(mask)
                    block[row] ^= moved << unsigned(width)
                    block[row + width] ^= moved
            for row in range(32):
                target[32 * across + row, down] |= block[row]


@kernel
def toggle_pairs(bits: Array, pairs: Array, count: int) -> None:
    """Flip the first `count` pairs."""
    for index in range(count):
        toggle_bit(bits, pairs[index, 0], pairs[index, 1])
        toggle_bit(bits, pairs[index, 1], pairs[index, 0])


@inline
def fill_masks(labels: Array, masks: Array) -> None:
    """A packed row for each class, with its members."""
    clear_bits(masks)
    for x in range(labels.size):
        toggle_bit(masks, labels[x], x)


@kernel
def toggle_classes(bits: Array, labels: Array, masks: Array) -> None:
    """Flip every pair inside a class. `masks` is scratch, with a packed row for each class."""
    fill_masks(labels, masks)
    for x in range(labels.size):
        label = unsigned(labels[x])
        for word in range(bits.shape[1]):
            bits[x, word] ^= masks[label, word]
        toggle_bit(bits, x, x)


@inline
def bit_word(bits: Array, x: int, word: int) -> int:
    """One word of a row, as a signed integer that is safe in arithmetic."""
    return signed(bits[unsigned(x), unsigned(word)])
