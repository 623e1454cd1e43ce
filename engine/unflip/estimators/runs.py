"""Estimators whose trials are independent runs, each of which estimates every error."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Context, Decimal

from unflip.analysis.intervals import is_within, relative_error, runs_interval
from unflip.analysis.measures import ERRORS, FAILURE_RATE
from unflip.estimators.base import Estimate, Estimator, Summary, Work
from unflip.estimators.totals import Outcome, Run, Totals, fingerprint
from unflip.jit.team import Stopped, Team
from unflip.messages import describe_error
from unflip.methods.base import Method
from unflip.models.planted.setting import Setting, require_planted
from unflip.theory.law import log_law

LEAST_RUNS = 4
_RUNS_TO_JUDGE = 12  # fewer can agree by luck, and stopping then gives too short an interval
_WIDEST_DISAGREEMENT = 0.5  # a relative standard error; one run that outweighs the rest gives 1
_LAW_ERROR = 4  # powers of ten, beside 1%
_LOWEST_POWER = -250  # below this, values are scaled up before they become floats
_DIGITS = Context(prec=17, Emin=-(10**9))
_KEPT_DIGITS = Context(prec=10, Emin=-(10**9))  # the rest would depend on the C library


def make_run(errors: Iterable[float], log_factor: float = 0.0) -> Run:
    """From the errors in their usual order, each to be multiplied by exp(log_factor)."""
    factor = _DIGITS.exp(Decimal(log_factor))
    values = (
        _KEPT_DIGITS.multiply(Decimal(float(each)), factor) if each else Decimal(0)
        for each in errors
    )
    return dict(zip(ERRORS, values, strict=True))


def _scaled(runs: Sequence[Run], error: str) -> tuple[list[float], int]:
    """Each run's value as a float, over a power of ten that they share."""
    top = max(run[error] for run in runs).adjusted()
    power = top if top < _LOWEST_POWER else 0
    return [float(_DIGITS.scaleb(run[error], -power)) for run in runs], power


def under_the_law(failing: Estimate, method: Method | None, setting: Setting | None) -> str:
    """A doubt, if the failure rate is further under its law than the law is ever out."""
    if (value := failing.log10()[0]) is None or (law := log_law(method, setting)) is None:
        return ""
    far = value < 1.01 * law / math.log(10) - _LAW_ERROR
    return "it is far under the law, so it has missed a way to fail" * far


@dataclass(frozen=True)
class ByRuns(Estimator):
    counts_failures = False

    @abstractmethod
    def run_once(self, method: Method, setting: Setting, work: Work, team: Team) -> tuple[Run, str]:
        """The errors in run number `work.first`, and why they cannot be trusted, or ''."""

    def run(self, work: Work, team: Team) -> list[Outcome]:
        assert work.trials == 1
        outcomes = []
        for method in work.methods:
            start = team.clock()
            try:
                run, fault = self.run_once(
                    method, require_planted(self.name, work.model), work, team
                )
            except Stopped:
                raise
            except (Exception, SystemExit) as error:
                outcomes.append(Outcome(work.first, error=describe_error(error)))
            else:
                seconds = team.clock() - start
                kept = (
                    {0: f"/{fingerprint(repr(run).encode())}"}
                    if method.own and not work.first
                    else {}
                )
                outcome = Outcome(work.first, 1, seconds, runs=(run,), fault=fault)
                outcomes.append(replace(outcome, fingerprints=kept))
        return outcomes

    def doubt(self, values: Sequence[float]) -> str:
        """Why the mean of these runs' values cannot be trusted, or ''."""
        if len(values) < LEAST_RUNS:
            return f"fewer than {LEAST_RUNS} runs"
        if not any(values):
            return "no run found a failure"
        return "the runs disagree widely" if relative_error(values) > _WIDEST_DISAGREEMENT else ""

    def interval(self, values: Sequence[float]) -> tuple[float, float]:
        return runs_interval(values)

    def _mean(self, totals: Totals, error: str) -> tuple[Estimate, str]:
        values, power = _scaled(totals.runs, error)
        mean = math.fsum(values) / len(values)
        doubt = totals.fault or self.doubt(values)
        ends = (mean, mean, mean) if doubt else (mean, *self.interval(values))
        return Estimate._make([*(end if power else min(end, 1.0) for end in ends), power]), doubt

    def estimate(
        self, totals: Totals, n: int, method: Method | None, setting: Setting | None
    ) -> Summary:
        """An error that the runs do not settle is still at most the failure rate."""
        failing, doubt = self._mean(totals, FAILURE_RATE)
        estimates = dict.fromkeys(ERRORS, failing._replace(value=None, low=0.0))
        for error in totals.runs[0]:
            estimate, unsettled = self._mean(totals, error)
            if doubt or not unsettled:
                estimates[error] = estimate
        return Summary(estimates, doubt or under_the_law(failing, method, setting))

    def is_precise(self, totals: Totals, precision: float) -> bool:
        if totals.trials < _RUNS_TO_JUDGE:
            return False
        (value, low, high, _), doubt = self._mean(totals, FAILURE_RATE)
        return not doubt and bool(is_within(value, low, high, precision))
