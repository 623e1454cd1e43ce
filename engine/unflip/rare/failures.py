"""`rare_failure`: what a failure that plain trials never meet looks like."""

from typing import Any

import numpy as np

from unflip.methods.table import find_method
from unflip.model.parameters import (
    check_told,
    make_setting,
    proportions,
    whole_number,
)
from unflip.parallel import Team
from unflip.rare.effort import check_splitting, make_splitting
from unflip.rare.splitting import split
from unflip.relations.packed import empty_bits, toggle_classes, toggle_pairs
from unflip.relations.relation import PackedRelation
from unflip.relations.sampling import Instance


def rare_failure(
    n: int,
    p: float | str = "1/n",
    epsilon: float | None = None,
    *,
    sizes: Any = None,
    classes: int | None = None,
    method: str = "bernstein",
    seed: int = 0,
    trial: int = 0,
    population: int | None = None,
    mixing: float | None = None,
) -> Instance:
    """A failing instance from the last level of run `trial` of a splitting sweep.

    The row of item 0 is wrong, and perhaps others too.
    """
    setting = make_setting(n, p, epsilon, proportions(sizes, classes), seed)
    chosen, splitting = find_method(method), make_splitting(population, mixing)
    check_splitting(chosen, setting, splitting)
    check_told(chosen.name, setting.n, setting.p, setting.epsilon)
    run = split(chosen.name, setting, splitting, whole_number("trial", trial, 0), Team())
    if run.failure is None:
        raise ValueError(f"no failure was found: {run.fault or 'try another trial'}")
    (labels, pairs), bits = run.failure, empty_bits(setting.n)
    toggle_pairs(bits, pairs, len(pairs))
    toggle_classes(bits, labels, np.empty_like(bits))
    return Instance(labels.copy(), PackedRelation(setting.n, bits), setting.p, setting.epsilon)
