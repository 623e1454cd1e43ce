"""Methods as kernels, so that small trials need no Python between them.

A *solver* is a named tuple with the fields `votes` and `state`, over a relation that may change
between calls. Its answers are those of the method itself, seeded by `state.key`.
"""

from typing import Any

from unflip.arrays import Array
from unflip.jit.compiling import generic, kernel

Solver = Any
MOST_SOLVED = 400  # items. Past this, the Python around a trial no longer counts


@generic
def solve(solver: Solver, truth: Array, out: Array) -> bool:
    """Fill in labels under n, or return False to leave this relation to the whole method."""
    raise NotImplementedError


@kernel
def solve_one(solver: Solver, truth: Array, out: Array) -> bool:
    return solve(solver, truth, out)
