"""What scoring and cutting every row is expected to cost in each storage.

The estimates pick the storage, size the slices and set default numbers of trials; no result
depends on them. They are fitted to one AVX-512 core (benchmarks/test_storage.py).
"""

from unflip.compiling import CPU_FEATURES

STORAGES = ("auto", "dense", "sparse")
_PRODUCT = 2e-13 if "+avx512vpopcntdq" in CPU_FEATURES else 9e-13


def packed_seconds(n: int) -> float:
    return 5e-8 * n + 5.3e-10 * n**2 + _PRODUCT * n**3


def blocks_seconds(n: int, flips: float, paths: float) -> float:
    """`paths` counts the walks of two flips."""
    return 4e-7 + 8e-9 * n + 1.06e-7 * flips + 5e-9 * paths
