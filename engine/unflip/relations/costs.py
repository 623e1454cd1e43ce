"""What scoring is expected to cost in each storage.

The estimates pick the storage and size the slices and batches; no result
depends on them. They are fitted to one AVX2 core (benchmarks/test_storage.py).
"""

from unflip.jit.compiling import HAS_VECTOR_POPCOUNT
from unflip.relations.dense.packed_rows import packed_rows_bytes
from unflip.relations.dense.summed_rows import summed_rows_bytes

STORAGES = ("auto", "dense", "sparse")
# For each n³, and each n³·(share of flips). With AVX-512 the second is a guess.
_PRODUCT, _SUMS = (3.2e-13, 2e-12) if HAS_VECTOR_POPCOUNT else (1.42e-12, 3.8e-12)
LEAST_TO_SUM = 400  # below this n, the two are too close to compile both


def _counted_seconds(n: int) -> float:
    return 8e-8 * n + 1.1e-9 * n**2 + _PRODUCT * n**3


def _summed_seconds(n: int, flip_share: float) -> float:
    return 1e-7 * n + (1.35e-9 + 5e-14 * n) * n**2 + _SUMS * flip_share * n**3


def sums_rows(n: int, flip_share: float) -> bool:
    """Whether a packed relation is scored faster by adding up rows than by counting bits."""
    return n >= LEAST_TO_SUM and _summed_seconds(n, flip_share) < _counted_seconds(n)


def packed_seconds(n: int, flip_share: float) -> float:
    return _summed_seconds(n, flip_share) if sums_rows(n, flip_share) else _counted_seconds(n)


def packed_scoring_bytes(n: int, flip_share: float, threads: int) -> int:
    return (summed_rows_bytes if sums_rows(n, flip_share) else packed_rows_bytes)(n, threads)


def blocks_seconds(n: int, flips: float, paths: float) -> float:
    """`paths` counts the walks of two flips."""
    return 6e-7 + 1.3e-8 * n + 1.6e-7 * flips + 8e-9 * paths
