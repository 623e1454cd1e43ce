"""The genie's exact error, in logarithms."""

import functools
import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, xlog1py, xlogy

from unflip.arrays import Array
from unflip.checks import whole_number
from unflip.models.planted.rates import TIED, Noise, make_noise
from unflip.models.planted.sizes import proportions

_SMALL = -30.0  # below this logarithm, the chances of losing to each rival just add up
_NODES = 24


def _log_binomial(count: int, p: float) -> Array:
    ones = np.arange(count + 1)
    choices = gammaln(count + 1) - gammaln(ones + 1) - gammaln(count - ones + 1)
    return choices + xlogy(ones, p) + xlog1py(count - ones, -p)


class _Rivals(NamedTuple):
    """Classes of one size, and for each own vote the log chance that one beats it, or ties."""

    classes: int
    beats: Array
    ties: Array


def _rivals(count: int, size: int, votes: Array, noise: Noise) -> _Rivals:
    link, pair, _ = noise.vote_weights
    law, theirs = _log_binomial(size, noise.p_out), link * np.arange(size + 1) - pair * size
    law, theirs = (law, theirs) if link >= 0 else (law[::-1], theirs[::-1])
    at_least = np.r_[np.logaddexp.accumulate(law[::-1])[::-1], -np.inf]
    first, above = theirs.searchsorted(votes - TIED), theirs.searchsorted(votes + TIED)
    ties = np.where(above > first, law[np.minimum(first, size)] if link else 0.0, -np.inf)
    return _Rivals(count, at_least[above], ties)


@functools.cache
def _quadrature() -> tuple[Array, Array]:
    """On (0, 1), in pieces that shrink towards 0, as many rivals make the integrand steep there."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    ends = np.r_[0, np.geomspace(1e-7, 1, 15)]
    halves = np.diff(ends)[:, None] / 2
    return (ends[:-1, None] + halves * (nodes + 1)).ravel(), (halves * weights).ravel()


def _log_losing(rivals: list[_Rivals], own: Array) -> Array:
    """For each own vote. Ties are broken by a uniform number, which is integrated out."""
    each = [
        math.log(count) + np.logaddexp(beats, ties - math.log(2)) for count, beats, ties in rivals
    ]
    losing = np.minimum(np.logaddexp.reduce(each), 0)
    # The sum is at most a modest factor too high, so it shows which votes are worth the integral.
    near = (losing > _SMALL) & (own + losing > (own + losing).max() - 60)
    nodes, weights = _quadrature()
    log_win = sum(
        xlog1py(count, -np.minimum(np.exp(beats[near]) + np.outer(nodes, np.exp(ties[near])), 1))
        for count, beats, ties in rivals
    )
    losing[near] = np.log(weights @ -np.expm1(log_win))
    return losing


def log_genie_error(sizes: Array, noise: Noise) -> float:
    """`genie_error` as a natural logarithm, for parameters that are already checked."""
    counts, (link, pair, _), parts = Counter(sizes.tolist()), noise.vote_weights, [-math.inf]
    for size, count in counts.items() if sizes.size > 1 else ():
        own = (
            _log_binomial(size - 1, noise.missed)[::-1]
            if noise.blocks
            else _log_binomial(size - 1, noise.p_in)
        )
        votes = link * np.arange(size) - pair * (size - 1)
        others = (counts - Counter([size])).items()
        rivals = [_rivals(number, other, votes, noise) for other, number in others]
        parts.append(
            math.log(size * count / sizes.sum()) + logsumexp(own + _log_losing(rivals, own))
        )
    return float(np.logaddexp.reduce(parts))


def genie_error(
    sizes: Any, p: float | str | None = None, *, log: bool = False, **rates: Any
) -> float:
    """The share of items that the genie places wrongly, exactly.

    Parameters
    ----------
    sizes
        The classes' sizes, in items.
    p, **rates
        `p`, or `p_in` and `p_out`, as in `sample`. Every pair is seen.
    log
        Whether to give the natural logarithm, which holds errors far below the floats.

    Returns
    -------
    That share.

    Examples
    --------
    >>> f"{unflip.genie_error([100, 200], 0.3):.1e}"
    '2.5e-13'
    """
    proportions(sizes)
    sizes = np.array([whole_number("each size", size, 1, 10**8) for size in sizes])
    error = log_genie_error(sizes, make_noise(int(sizes.sum()), p, **rates))
    return error if log else math.exp(error)
