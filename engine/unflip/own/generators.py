"""The global random generators, which users' code may draw from."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import kernel


@contextlib.contextmanager
def keeping_global_generators() -> Iterator[None]:
    """Leave the caller's random numbers as they were, after users' code has seeded them."""
    states = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


@kernel
def _seed_compiled(seed: int) -> None:
    np.random.seed(seed)
    random.seed(seed + 1)


def seed_global_generators(key: Array) -> None:
    """Python's, NumPy's, and those that Numba keeps for this thread."""
    random.seed(int(key[0]))
    np.random.seed(int(key[1]) >> 32)
    _seed_compiled(int(key[2]) >> 33)
