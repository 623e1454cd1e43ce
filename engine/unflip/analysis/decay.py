"""Fitting an error's fall with n."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from unflip.analysis.intervals import TAIL

Fitted = tuple[float, ...]  # a value, and the ends of its 95% interval


def fit_decay(counts: Sequence[int], log10_errors: Sequence[float]) -> tuple[Fitted, Fitted]:
    """c and α of exp(-c·n^α), as a line through log(-log error) against log n.

    The intervals come from the scatter about that line, which is mostly misfit and not chance.
    """
    depths = np.log(-math.log(10) * np.array(log10_errors))
    (alpha, log_c), covariance = np.polyfit(np.log(counts), depths, 1, cov=True)
    spread = np.outer(np.sqrt(covariance.diagonal()), [0, -1, 1]) * stdtrit(
        len(counts) - 2, 1 - TAIL
    )
    return tuple(np.exp(np.minimum(log_c + spread[1], 700))), tuple(alpha + spread[0])
