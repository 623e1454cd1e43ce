"""Adjusted mutual information (Vinh, Epps and Bailey, 2010)."""

import numpy as np

from unflip.analysis.errors import Judged
from unflip.arrays import Array
from unflip.jit import portable
from unflip.jit.compiling import inline, kernel

_NEGLIGIBLE = 1e-20  # of the likeliest count's chance


@inline
def _expected_term(a: int, b: int, n: int) -> float:
    """The mean of c·log(n·c / (a·b)), for the items c that random classes of a and b share."""
    mode, rest, scale = (a + 1) * (b + 1) // (n + 2), float(n - a - b), n / (a * b)
    total = mass = 0.0
    for step in (1, -1):
        c, chance = mode, 1.0
        while chance > _NEGLIGIBLE:
            if step == 1 or c < mode:
                total, mass = (
                    total + (chance * c * portable.log(c * scale) if c else 0),
                    mass + chance,
                )
            if step == 1:
                chance *= (a - c) * (b - c) / ((c + 1) * (rest + c + 1))
            else:
                chance *= c * (rest + c) / ((a - c + 1) * (b - c + 1))
            c += step
    return total / mass


@kernel
def _expected_information(true: Array, found: Array, n: int) -> float:
    """Times n. Each array has a row for each size of class, with how many have it."""
    total = 0.0
    for i in range(len(true)):
        for j in range(len(found)):
            total += true[i, 1] * found[j, 1] * _expected_term(true[i, 0], found[j, 0], n)
    return total


def _sizes(labels: Array) -> Array:
    sizes = np.bincount(labels)
    return np.column_stack(np.unique(sizes[sizes > 0], return_counts=True))


def adjusted_mutual_information(truth: Array, found: Array, judged: Judged) -> float:
    """Over the mean of the two entropies, as in scikit-learn."""
    if not judged["misplaced"]:
        return 1.0
    entropies = float(judged["true_entropy"] + judged["found_entropy"])
    expected = _expected_information(_sizes(truth), _sizes(found), truth.size)
    return min(
        (entropies - float(judged["joint_entropy"]) - expected) / (entropies / 2 - expected), 1.0
    )
