"""`compare`: methods against a baseline, trial by trial on the same instances."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from unflip.analysis.intervals import difference_interval, sign_test
from unflip.analysis.measures import ERRORS, FIGURES, MEASURES
from unflip.checks import one_of
from unflip.models.planted.setting import Setting
from unflip.results.record_values import Trials, read_trials
from unflip.results.records import Key
from unflip.results.rows import setting_columns
from unflip.saving import naming, user_path


@dataclass(frozen=True)
class Comparison:
    """One method against the baseline in one cell, on the trials that both have.

    A win is a trial in which the method did better. `difference` is the mean of the method's figure
    less the baseline's, with its 95% interval. `p_value` is that of the exact two-sided sign test.
    """

    method: str
    baseline: str
    n: int
    p: float | None
    epsilon: float
    sizes: str
    seed: int
    error: str
    trials: int
    wins: int
    ties: int
    losses: int
    difference: float
    difference_low: float
    difference_high: float
    p_value: float
    method_mean: float
    baseline_mean: float
    p_in: float
    p_out: float
    seen: float
    t: float | None
    classes: int | None
    method_version: str
    baseline_version: str


def _compare_pair(ours: Trials, theirs: Trials, error: str) -> dict[str, Any] | None:
    _, here, there = np.intersect1d(ours[0], theirs[0], assume_unique=True, return_indices=True)
    if not here.size:
        return None
    values, baseline = ours[1][here], theirs[1][there]
    differences = values - baseline
    lower, higher = int((differences < 0).sum()), int((differences > 0).sum())
    wins, losses = (lower, higher) if error in ERRORS else (higher, lower)
    low, high = difference_interval(differences, MEASURES[error].worst if error in MEASURES else 1)
    return {
        **{"trials": here.size, "wins": wins, "ties": here.size - wins - losses, "losses": losses},
        **{"difference": float(differences.mean()), "difference_low": low, "difference_high": high},
        **{"method_mean": float(values.mean()), "baseline_mean": float(baseline.mean())},
        **{"p_value": sign_test(wins, losses), "error": error},
    }


def compare(
    records: str | os.PathLike[str],
    baseline: str | None = None,
    *,
    error: str = "misclassification",
) -> list[Comparison]:
    """Compare each method with a baseline, trial by trial on the same instances.

    Parameters
    ----------
    records
        The file that `sweep` wrote under that name.
    baseline
        The method to beat. Default: the file's first. Of several versions of it the last counts,
        and the others are compared with that.
    error
        One of the three errors, `ari`, `nmi` or `overlap`.

    Returns
    -------
    A `Comparison` for each other method in each cell.

    Examples
    --------
    >>> _ = unflip.sweep(30, 0.1, method=["pivot", "genie"], trials=20, records="trials.csv")
    >>> (row,) = unflip.compare("trials.csv", baseline="pivot")
    >>> row.method, row.wins, row.losses
    ('genie', 20, 0)
    """
    error, path = one_of("error", error, FIGURES), user_path(records)
    with naming(path):
        trials = read_trials(path, error)
    names = list(dict.fromkeys(method for method, *_ in trials))
    if not names:
        raise ValueError(f"{path} has no trial with a value of {error}")
    chosen = names[0] if baseline is None else str(baseline).strip()
    if (chosen := chosen if chosen in names else chosen.lower()) not in names:
        raise ValueError(f"{path} has no method {baseline!r}: choose from {', '.join(names)}")
    bases: dict[tuple[Setting, int], Key] = {
        (key[1], key[3]): key for key in trials if key[0] == chosen
    }
    comparisons = []
    for key, ours in trials.items():
        method, setting, version, stream = key
        base = bases.get((setting, stream), key)
        if base != key and (figures := _compare_pair(ours, trials[base], error)):
            versions: dict[str, Any] = {"method_version": version, "baseline_version": base[2]}
            comparisons.append(
                Comparison(method, chosen, **setting_columns(setting) | figures | versions)
            )
    if not comparisons:
        raise ValueError(f"{path} has no other method that ran on the same instances as {chosen}")
    return comparisons
