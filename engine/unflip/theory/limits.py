"""The known limits of recovery, for k equal classes (docs/theory.md has the sources)."""

import math
from typing import Any

from unflip.models.planted.rates import Noise
from unflip.models.planted.setting import make_setting


def _signal_to_noise(n: int, k: int, noise: Noise) -> float:
    mean = (noise.p_in + (k - 1) * noise.p_out) / k
    if noise.p_in == noise.p_out or not 0 < mean < 1:
        return 0.0
    return noise.seen * n * (noise.p_in - noise.p_out) ** 2 / (k * k * mean * (1 - mean))


def _exponent(n: int, k: int, noise: Noise) -> float:
    """n·I / k. The squared Hellinger distance keeps tiny rates from cancelling."""
    links = math.sqrt(noise.p_in) - math.sqrt(noise.p_out)
    gaps = math.sqrt(noise.missed) - math.sqrt(1 - noise.p_out)
    distance = noise.seen * (links**2 + gaps**2) / 2
    return -2 * math.log1p(-distance) * n / k if distance < 1 else math.inf


def _exact_recovery(n: int, k: int, noise: Noise) -> float:
    return _exponent(n, k, noise) / math.log(n)


# Each is above 1 on the side where recovery is possible.
LIMITS = {"Kesten-Stigum limit": _signal_to_noise, "exact recovery limit": _exact_recovery}


def _parts(n: Any, classes: Any, rates: dict[str, Any]) -> tuple[int, int, Noise]:
    if "sizes" in rates:
        raise ValueError("the limits hold for equal classes: give their number, and no sizes")
    if unknown := rates.keys() - {"p", "p_in", "p_out", "seen", "t"}:
        raise TypeError(f"there is no parameter called {min(unknown)!r}")
    setting = make_setting(n, classes=classes, **rates)
    if len(setting.shares) < 2:
        raise ValueError("the limits need at least two classes")
    return setting.n, len(setting.shares), setting.noise


def signal_to_noise(n: int, classes: Any, **rates: Any) -> float:
    """The Kesten-Stigum ratio.

    Parameters
    ----------
    n, classes
        The numbers of items and of equal classes.
    **rates
        `p`, or `p_in` and `p_out`, and perhaps `seen`, as in `sample`.

    Returns
    -------
    The ratio. Above 1, an efficient method can do better than chance.

    Examples
    --------
    >>> round(unflip.signal_to_noise(10**6, 2, p_in="5/n", p_out="1/n"), 3)
    1.333
    """
    return _signal_to_noise(*_parts(n, classes, rates))


def exact_recovery_ratio(n: int, classes: Any, **rates: Any) -> float:
    """The ratio n·I / (k·log n) of exact recovery.

    Parameters
    ----------
    n, classes
        The numbers of items and of equal classes.
    **rates
        `p`, or `p_in` and `p_out`, and perhaps `seen`, as in `sample`.

    Returns
    -------
    The ratio. Above 1, every item can be placed rightly as n grows; below it, not.

    Examples
    --------
    >>> round(unflip.exact_recovery_ratio(10**6, 2, p_in="9*log(n)/n", p_out="log(n)/n"), 2)
    2.0
    """
    return _exact_recovery(*_parts(n, classes, rates))


def least_misclassification(n: int, classes: Any, *, log: bool = False, **rates: Any) -> float:
    """The misclassification that no method beats in its exponent.

    Parameters
    ----------
    n, classes
        The numbers of items and of equal classes.
    **rates
        `p`, or `p_in` and `p_out`, and perhaps `seen`, as in `sample`.
    log
        Whether to give the natural logarithm.

    Returns
    -------
    exp(-n·I / k).

    Examples
    --------
    >>> round(unflip.least_misclassification(100, 2, p=0.4), 3)
    0.13
    """
    exponent = -_exponent(*_parts(n, classes, rates))
    return exponent if log else math.exp(exponent)
