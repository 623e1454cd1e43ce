"""From a cell's totals to its row of results."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from unflip.analysis.bound import log_failure_bound
from unflip.analysis.intervals import (
    binomial_interval,
    mean_interval,
    relative_error,
    runs_interval,
)
from unflip.model.streams import STREAM_VERSION
from unflip.sweeps.cells import Cell, Moments, Totals

ERRORS = ("misclassification", "pair_error", "failure_rate")
LEAST_RUNS = 4
_WIDEST_DISAGREEMENT = 0.5  # a relative standard error; one run that outweighs the rest gives 1

Estimate = tuple[float | None, float, float]


@dataclass(frozen=True)
class Result:
    """One cell of a sweep. The fields are the columns of the results file (docs/results.md)."""

    method: str
    n: int
    p: float
    epsilon: float
    sizes: str
    seed: int
    estimator: str
    trials: int
    failures: int | None
    misclassification: float | None
    misclassification_low: float
    misclassification_high: float
    pair_error: float | None
    pair_error_low: float
    pair_error_high: float
    failure_rate: float
    failure_rate_low: float
    failure_rate_high: float
    log10_failure_bound: float | None
    unreliable: str
    seconds: float
    conversion_seconds: float
    p_formula: str
    failed_trials: tuple[int, ...]
    misplaced_total: int
    misplaced_squares: int
    misplaced_largest: int
    wrong_pairs_total: int
    wrong_pairs_squares: int
    wrong_pairs_largest: int
    population: int | None
    mixing: float | None
    run_rates: tuple[float, ...]
    run_fault: str
    stream: int

    def estimate(self, error: str) -> Estimate:
        """One of the three errors, with the ends of its 95% interval."""
        return getattr(self, error), getattr(self, f"{error}_low"), getattr(self, f"{error}_high")

    def __repr__(self) -> str:
        return (
            f"<Result {self.method}, n={self.n}, p={self.p_formula}: failure_rate="
            f"{self.failure_rate:.3g} ({self.failure_rate_low:.3g} to {self.failure_rate_high:.3g})"
            f" in {self.trials} {'trials' if self.estimator == 'plain' else 'runs'}>"
        )


def format_shares(shares: Sequence[int]) -> str:
    """For example '3:7', or '1x10' for ten equal classes."""
    runs = ((share, len(list(run))) for share, run in itertools.groupby(shares))
    return ":".join(
        f"{share}x{count}" if count > 3 else ":".join([str(share)] * count) for share, count in runs
    )


def parse_shares(text: str) -> tuple[int, ...]:
    """The inverse of `format_shares`."""
    runs = (part.partition("x") for part in text.split(":") if part)
    return tuple(int(share) for share, _, count in runs for _ in range(int(count or 1)))


def _mean_estimate(
    moments: Moments, scale: int, totals: Totals, step: float, cap: float
) -> Estimate:
    total, squares, largest = moments
    low, high = mean_interval(
        total / scale, squares / scale**2, largest / scale, totals.failures, totals.trials, step
    )
    mean = total / (scale * totals.trials)
    return mean, min(low, mean), max(min(high, cap), mean)


def _plain_estimates(n: int, totals: Totals) -> list[Estimate]:
    low, high = map(float, binomial_interval(totals.failures, totals.trials))
    # One wrong row can misplace a whole class, but holds only a share 1/n of the pairs.
    return [
        _mean_estimate(totals.misplaced, n, totals, 0.5, high),
        _mean_estimate(totals.wrong_pairs, max(n * (n - 1), 1), totals, 1 / n, high),
        (totals.failures / totals.trials, low, high),
    ]


def doubt_about_runs(runs: Sequence[float], fault: str) -> str:
    """Why the mean of these runs cannot be trusted, or ''."""
    if fault:
        return fault
    if len(runs) < LEAST_RUNS:
        return f"fewer than {LEAST_RUNS} runs"
    if not any(runs):
        return "no run found a failure"
    return "the runs disagree widely" if relative_error(runs) > _WIDEST_DISAGREEMENT else ""


def make_result(cell: Cell, totals: Totals, stream: int = STREAM_VERSION) -> Result:
    """The row of a cell that has at least one trial."""
    setting, splitting, doubt, bound = cell.setting, cell.splitting, "", None
    if splitting:
        doubt = doubt_about_runs(totals.runs, totals.fault)
        low, high = (0.0, 1.0) if doubt else runs_interval(totals.runs)
        rate = min(math.fsum(totals.runs) / totals.trials, 1.0)
        estimates: list[Estimate] = [(None, 0.0, high), (None, 0.0, high), (rate, low, high)]
    else:
        estimates = _plain_estimates(setting.n, totals)
    if cell.method == "bernstein":
        bound = log_failure_bound(setting.n, setting.p, setting.epsilon) / math.log(10)
    groups: dict[str, tuple[Sequence[str], Sequence[Any]]] = {
        **{
            error: (("", "_low", "_high"), each)
            for error, each in zip(ERRORS, estimates, strict=True)
        },
        "misplaced_": (Moments._fields, totals.misplaced),
        "wrong_pairs_": (Moments._fields, totals.wrong_pairs),
    }
    figures: dict[str, Any] = {
        name + part: value
        for name, (parts, values) in groups.items()
        for part, value in zip(parts, values, strict=True)
    }
    return Result(
        method=cell.method,
        n=setting.n,
        p=setting.p,
        epsilon=setting.epsilon,
        sizes=format_shares(setting.shares),
        seed=setting.seed,
        estimator="splitting" if splitting else "plain",
        trials=totals.trials,
        failures=None if splitting else totals.failures,
        log10_failure_bound=bound,
        unreliable=doubt,
        seconds=round(totals.seconds, 6),
        conversion_seconds=round(totals.conversion_seconds, 6),
        p_formula=setting.formula,
        failed_trials=totals.failed_trials,
        population=splitting.population if splitting else None,
        mixing=splitting.mixing if splitting else None,
        run_rates=totals.runs,
        run_fault=totals.fault,
        stream=stream,
        **figures,
    )
