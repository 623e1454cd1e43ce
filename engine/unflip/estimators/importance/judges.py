"""How the sampler's kernel asks a method about the instance that is drawn."""

import ctypes
from typing import Any, NamedTuple

import numpy as np

from unflip.analysis.errors import JUDGED
from unflip.analysis.measures import ERRORS, MEASURES
from unflip.arrays import Array
from unflip.estimators.importance.stars import sort_rows
from unflip.estimators.plain.each_method import Contender
from unflip.estimators.plain.workspace import Workspace
from unflip.estimators.wrong_rows import (
    WrongRows,
    empty_wrong_rows,
    find_wrong_rows,
    mean_misplaced,
)
from unflip.jit.compiling import generic, implements, subroutine
from unflip.jit.intrinsics import call_address
from unflip.jit.team import Team
from unflip.methods.base import Method
from unflip.methods.cuts.method import CutRule
from unflip.methods.cuts.rows import cut_row
from unflip.relations.rows import Rows, open_row, prepare_lone_rows, reset, row_levels

Judge = Any  # it has `eligible`: the items that may be blamed as x, after `measure`


@generic
def probe(judge: Judge, x: int, number: int) -> bool:
    """Whether the method fails; a cut rule is asked about row x alone."""
    raise NotImplementedError


@generic
def measure(judge: Judge, x: int, key: Array, number: int, errors: Array) -> bool:
    """Whether it fails, with the three errors if so. A cut rule must fail in row x, if any."""
    raise NotImplementedError


class RuleJudge(NamedTuple):
    rows: Rows
    work: WrongRows
    eligible: Array
    roughly: bool  # whether to measure row x alone, as if it stood for all rows


@subroutine
def _wrong_in_row(judge: RuleJudge, x: int) -> int:
    reset(judge.rows)
    prepare_lone_rows(judge.rows)
    open_row(judge.rows, x, -1)
    return cut_row(judge.rows, judge.work.rules[0], x, row_levels(judge.rows, x))[1]


@implements(probe, RuleJudge)
def _probe_rule(judge: RuleJudge, x: int, number: int) -> bool:
    return _wrong_in_row(judge, x) > 0


@implements(measure, RuleJudge)
def _measure_rule(judge: RuleJudge, x: int, key: Array, number: int, errors: Array) -> bool:
    n, pairs = judge.eligible.size, _wrong_in_row(judge, x) if x >= 0 else 1
    if pairs and judge.roughly:
        for item in range(n):
            judge.eligible[item] = item == x
        errors[0], errors[1], errors[2] = pairs / n, pairs / n, 1.0
    elif pairs:
        count, pairs = find_wrong_rows(judge.rows, judge.work)
        if count:
            errors[0] = mean_misplaced(judge.rows, judge.work, count, key, number) / n
            errors[1], errors[2] = pairs / (n * (n - 1.0)), 1.0
    return pairs > 0


class CallJudge(NamedTuple):
    address: int  # of a function from a sample's number to 1 if the method fails
    errors: Array  # which that function fills in
    eligible: Array


@implements(probe, CallJudge)
def _probe_call(judge: CallJudge, x: int, number: int) -> bool:
    return call_address(judge.address, number) > 0


@implements(measure, CallJudge)
def _measure_call(judge: CallJudge, x: int, key: Array, number: int, errors: Array) -> bool:
    fails = call_address(judge.address, number) > 0
    for index in range(errors.size if fails else 0):
        errors[index] = judge.errors[index]
    return fails


class Judges:
    """One method's judges: a `rough` one to find the modes, and an `exact` one to estimate."""

    def __init__(self, method: Method, space: Workspace, team: Team) -> None:
        self.rough: Judge
        self.exact: Judge
        self._raised: BaseException | None = None
        if isinstance(method, CutRule):
            work = empty_wrong_rows(space, method)
            self.rough, self.exact = (
                RuleJudge(space.rows[0], work, work.wrong, x) for x in (True, False)
            )
            return
        self._space = space
        self._contender, self._judged = Contender(method, space, team), np.zeros(1, JUDGED)
        self._callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(self._run_method)
        address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        self.rough = self.exact = CallJudge(
            address, np.ones(len(ERRORS)), np.ones(space.model.n, bool)
        )

    def _run_method(self, number: int) -> bool:
        """Nothing can be raised through a kernel, so it waits for `check`."""
        try:
            space = self._space
            sort_rows(space.draw)
            if self._raised or not self._contender.fails(number, {}, self._judged):
                return False
            for index, name in enumerate(ERRORS[:-1]):
                self.exact.errors[index] = MEASURES[name].value(self._judged, space.model.n)
            return True
        except BaseException as error:
            self._raised = error
            return False

    def check(self) -> None:
        if self._raised:
            raise self._raised
