"""Simulation and recovery of classes from a noisy equivalence relation.

Names are imported on first use, so that `import unflip` and `unflip --help` load no Numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unflip.estimators.splitting.failures import rare_failure as rare_failure
    from unflip.explanation import Explanation as Explanation
    from unflip.explanation import explain as explain
    from unflip.figures.plots import plot as plot
    from unflip.files.reading import read as read
    from unflip.models.base import Instance as Instance
    from unflip.models.table import sample as sample
    from unflip.parameters.choices import vary as vary
    from unflip.recovery import Recovery as Recovery
    from unflip.recovery import recover as recover
    from unflip.recovery import scores as scores
    from unflip.relations.inputs import NamedRelation as NamedRelation
    from unflip.relations.relation import Relation as Relation
    from unflip.reports.findings import summarize as summarize
    from unflip.reports.pivot import table as table
    from unflip.results.compare import Comparison as Comparison
    from unflip.results.compare import compare as compare
    from unflip.results.format import load_results as load_results
    from unflip.results.rows import Result as Result
    from unflip.sweeps.runner import MethodError as MethodError
    from unflip.sweeps.runner import SweepInterrupted as SweepInterrupted
    from unflip.sweeps.sweep import sweep as sweep
    from unflip.theory.bound import failure_bound as failure_bound
    from unflip.theory.critical import critical_p as critical_p
    from unflip.theory.genie import genie_error as genie_error
    from unflip.theory.law import predicted_failure as predicted_failure
    from unflip.theory.limits import exact_recovery_ratio as exact_recovery_ratio
    from unflip.theory.limits import least_misclassification as least_misclassification
    from unflip.theory.limits import signal_to_noise as signal_to_noise
    from unflip.thresholds.threshold import Threshold as Threshold
    from unflip.thresholds.threshold import threshold as threshold

__version__ = "0.3.0.dev0"

_MODULES = {
    "theory.bound": ["failure_bound"],
    "theory.law": ["predicted_failure"],
    "theory.genie": ["genie_error"],
    "theory.critical": ["critical_p"],
    "theory.limits": ["exact_recovery_ratio", "least_misclassification", "signal_to_noise"],
    "explanation": ["Explanation", "explain"],
    "figures.plots": ["plot"],
    "files.reading": ["read"],
    "estimators.splitting.failures": ["rare_failure"],
    "recovery": ["Recovery", "recover", "scores"],
    "relations.inputs": ["NamedRelation"],
    "relations.relation": ["Relation"],
    "models.base": ["Instance"],
    "models.table": ["sample"],
    "parameters.choices": ["vary"],
    "reports.pivot": ["table"],
    "reports.findings": ["summarize"],
    "results.compare": ["Comparison", "compare"],
    "results.format": ["load_results"],
    "results.rows": ["Result"],
    "thresholds.threshold": ["Threshold", "threshold"],
    "sweeps.runner": ["MethodError", "SweepInterrupted"],
    "sweeps.sweep": ["sweep"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'unflip' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"unflip.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
