"""Each kernel's rows, and their memory."""

from unflip.arrays import Array
from unflip.relations.dense.packed_rows import packed_rows, packed_rows_bytes
from unflip.relations.dense.summed_rows import summed_rows, summed_rows_bytes
from unflip.relations.rows import Rows
from unflip.relations.sparse.block_rows import block_rows, block_rows_bytes
from unflip.relations.sparse.blocks import Blocks
from unflip.relations.sparse.scattered_rows import scattered_rows, scattered_rows_bytes


def rows_of_bits(
    kernel: str, bits: Array, reference: Array, sizes: Array, threads: int, blocks: bool
) -> list[Rows]:
    """`blocks` says whether the relation is nearer to the reference than to no links."""
    if kernel == "summed":
        return summed_rows(bits, reference, sizes, threads, blocks)
    return packed_rows(bits, reference, sizes, threads)


def rows_of_blocks(kernel: str, blocks: Blocks, threads: int) -> list[Rows]:
    return (scattered_rows if kernel == "scattered" else block_rows)(blocks, threads)


def rows_bytes(kernel: str, n: int, classes: int, entries: float, threads: int) -> float:
    if kernel in ("counted", "summed"):
        return (summed_rows_bytes if kernel == "summed" else packed_rows_bytes)(n, threads)
    sparse = scattered_rows_bytes if kernel == "scattered" else block_rows_bytes
    return sparse(n, classes, entries, threads)
