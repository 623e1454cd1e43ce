"""Every estimator by name."""

from dataclasses import fields
from typing import Any

from unflip.checks import one_of
from unflip.estimators.base import Estimator
from unflip.estimators.importance.estimator import Importance
from unflip.estimators.plain.estimator import Plain
from unflip.estimators.splitting.estimator import Splitting

_KINDS: tuple[type[Estimator], ...] = (Plain, Splitting, Importance)

ESTIMATORS = {kind.name: kind for kind in _KINDS}
# The settings of all of them, with their types. Each is a column of the results.
SETTINGS = {each.name: each.type for kind in _KINDS for each in fields(kind)}


def make_estimator(name: Any, **settings: Any) -> Estimator:
    return ESTIMATORS[one_of("estimator", name, ESTIMATORS)].given(**settings)
