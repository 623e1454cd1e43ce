"""The array type used in annotations, and sums that suit tall and narrow arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def column_sums(table: Array) -> Array:
    """Faster than `table.sum(axis=0)` where rows are short."""
    return np.ones(len(table)) @ table
