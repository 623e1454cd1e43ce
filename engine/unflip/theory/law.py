"""The law of a cut rule's error: an estimate of its exponent, and no bound. See docs/law.md."""

import functools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from unflip.analysis.measures import FAILURE_RATE
from unflip.arrays import Array
from unflip.checks import one_of, whole_number
from unflip.methods.base import Method
from unflip.methods.cuts.method import Bernstein, CutRule, Thesis
from unflip.methods.cuts.rules import plain_rule
from unflip.models.planted.setting import Setting
from unflip.theory.critical import right_in_limit
from unflip.theory.quiet import quiet_ways
from unflip.theory.stars import Way, star_ways

MAX_N = 10**9
_MOST_RANDOM_CLASSES = 1000
_MOST_SIZES = 2000  # of a quiet class. Past that, the sum is short by a few orders at most


def _worst_partitions(setting: Setting) -> Iterator[tuple[Counter[int], float]]:
    """Sizes, with their log chance. Random partitions fail most at the ends of their range, or one
    item inside, where the cut just beyond the true one competes too."""
    if setting.shares:
        yield Counter(setting.fixed_sizes.tolist()), 0.0
        return
    n, least, most = setting.n, setting.min_class_size, setting.max_classes
    for classes in {2, min(3, most), most}:
        orders = math.comb(n - classes * least + classes - 1, classes - 1)
        spare = n - classes * least
        for inside in range(1 + (spare > 1)):
            sizes = Counter([least + inside, *[least] * (classes - 2), least + spare - inside])
            yield sizes, math.log(min(classes, orders)) - math.log(orders * (most - 1))


def is_quiet_regime(setting: Setting) -> bool:
    """Whether one rate flips at most about one pair of each item."""
    return setting.noise.is_symmetric and 0 < setting.n * setting.told_p <= 1 + 1e-9


def _check(method: Method | None, setting: Setting) -> CutRule:
    if not isinstance(method, CutRule) or method.arguments:
        raise ValueError("the law is known for bernstein and thesis, told the true p and epsilon")
    if not setting.noise.is_symmetric or setting.power or setting.max_classes < 2:
        raise ValueError(
            "the law needs one flip probability, and two or more classes by epsilon or sizes"
        )
    if not setting.shares and setting.max_classes > _MOST_RANDOM_CLASSES:
        raise ValueError(f"the law is limited to {_MOST_RANDOM_CLASSES} random classes: give sizes")
    method.check_model(setting)
    if method.skips and (p := setting.told_p) and not is_quiet_regime(setting):
        raise ValueError(
            f"the law of thesis is known only where np ≤ 1, and np = {setting.n * p:g}"
        )
    return method


def _rule(method: Method | None, setting: Setting) -> Array:
    return plain_rule(_check(method, setting).skips, setting.n, setting.told_p, setting.epsilon)


def law_ways(method: Method | None, setting: Setting) -> Iterator[Way]:
    """Of failing through the stars."""
    rule = _rule(method, setting)
    if not (p := setting.told_p):
        raise ValueError("the law needs p above 0: with no noise, nothing is left to chance")
    for sizes, chance in _worst_partitions(setting):
        if not right_in_limit(tuple(sizes.elements()), setting.epsilon, p):
            raise ValueError(
                f"p = {p:g} is past the critical p of these classes, so the error does not fall"
            )
        yield from star_ways(rule, sizes, chance)


@functools.lru_cache(maxsize=4096)
def law_parts(method: Method | None, setting: Setting) -> tuple[float, float]:
    """The log chances of failing through the stars, and through a quiet class."""
    stars, rule = [way.log for way in law_ways(method, setting)], _rule(method, setting)
    quiet = quiet_ways(setting, rule, _MOST_SIZES).logs if rule["skips"][0] else np.zeros(0)
    return float(np.logaddexp.reduce(stars)), float(np.logaddexp.reduce(quiet, initial=-np.inf))


def log_law(
    method: Method | None, setting: Setting | None, error: str = FAILURE_RATE
) -> float | None:
    """None where there is no law. The other errors are the failure rate times a rough share."""
    if setting is None:
        return None
    try:
        stars, quiet = law_parts(method, setting)
    except ValueError:
        return None
    if error != FAILURE_RATE:
        n, least = setting.n, setting.min_class_size
        stars -= math.log(n * least)  # one wrong row in a class is its pivot, and moves one item
        quiet += math.log(
            (1 - least / n) / (1 + 1 / (least * setting.told_p))
        )  # the linked outsiders
    return min(float(np.logaddexp(stars, quiet)), 0.0)


def predicted_failure(
    n: int,
    p: float | str = "1/n",
    epsilon: float | None = None,
    *,
    method: str = "bernstein",
    sizes: Any = None,
    classes: int | None = None,
) -> float:
    """The failure rate of a cut rule, by large deviations. It is an estimate, and not a bound.

    Parameters
    ----------
    n, p, epsilon, sizes, classes
        As in `sample`. n may be up to 10⁹.
    method
        'bernstein', with p under the critical p; or 'thesis', with np ≤ 1.

    Returns
    -------
    Its natural logarithm. The other two errors share its exponent.

    Examples
    --------
    >>> round(unflip.predicted_failure(1000, "1/n", 0.3, method="thesis", sizes=[3, 7]), 1)
    -71.2
    """
    rule = {"bernstein": Bernstein, "thesis": Thesis}[
        one_of("method", method, ("bernstein", "thesis"))
    ]()
    written = {"p": p, "epsilon": epsilon, "sizes": sizes, "classes": classes}
    n = whole_number("n", n, 1, MAX_N)  # which is past the most items that can be sampled
    setting = replace(Setting().given(written, n), n=n)
    return min(float(np.logaddexp(*law_parts(rule, setting))), 0.0)
