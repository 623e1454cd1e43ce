"""`rare_failure`: what a failure that plain trials never meet looks like."""

from typing import Any

import numpy as np

from unflip.checks import whole_number
from unflip.estimators.splitting.descent import split
from unflip.estimators.splitting.estimator import Splitting
from unflip.jit.team import Team
from unflip.methods.cuts.method import CutRule
from unflip.methods.table import find_methods
from unflip.models.base import Instance
from unflip.models.planted.setting import make_setting
from unflip.parameters.choices import only
from unflip.relations.dense.packed import empty_bits, toggle_classes, toggle_pairs
from unflip.relations.relation import PackedRelation


def rare_failure(
    n: int,
    p: float | str | None = None,
    epsilon: float | None = None,
    *,
    method: str = "bernstein",
    trial: int = 0,
    population: int | None = None,
    mixing: float | None = None,
    **model: Any,
) -> Instance:
    """Find an instance on which a cut rule fails, however rarely it does, by splitting.

    Parameters
    ----------
    n, p, epsilon, **model
        As in `sample`.
    method
        'bernstein' or 'thesis'.
    trial
        Which run of splitting.
    population, mixing
        As in `sweep`.

    Returns
    -------
    An `Instance`.

    Examples
    --------
    >>> instance = unflip.rare_failure(50, population=100)
    >>> unflip.recover(instance, "bernstein").errors(instance.labels)["pair_error"] > 0
    True
    """
    setting, choice = make_setting(n, p, epsilon, **model), only("method", find_methods(method))
    chosen = choice.kind.given(choice.written, setting.n, setting.t)
    effort = Splitting.given(population=population, mixing=mixing)
    effort.check(chosen, setting)
    chosen.check_model(setting)
    assert isinstance(chosen, CutRule)
    trial = whole_number("trial", trial, 0)
    found = split(chosen, setting, effort.population, effort.mixing, trial, Team())
    if found.failure is None:
        raise ValueError(f"no failure was found: {found.fault or 'try another trial'}")
    (labels, pairs), bits = found.failure, empty_bits(setting.n)
    toggle_pairs(bits, pairs, len(pairs))
    toggle_classes(bits, labels, np.empty_like(bits))
    return Instance.of(setting, trial, labels.copy(), PackedRelation(setting.n, bits))
