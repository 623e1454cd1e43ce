"""Small trials of a method that has a solver, many to a kernel call."""

import numpy as np

from unflip.analysis.errors import Judged, Matching, judge_labels
from unflip.arrays import Array
from unflip.estimators.plain.workspace import Workspace
from unflip.jit.compiling import kernel
from unflip.jit.streams import stream_keys
from unflip.jit.team import Team
from unflip.methods.base import Method
from unflip.methods.search.moves import empty_state
from unflip.methods.solvers import MOST_SOLVED, Solver, solve
from unflip.models.planted.draws import Draw, draw_instance, draw_votes

EXACT, FAILED, LEFT = range(3)  # the last is left to the whole method


@kernel
def _solve_trials(
    draw: Draw,
    solver: Solver,
    first: int,
    keys: Array,
    labels: Array,
    matching: Matching,
    judged: Judged,
    ends: Array,
) -> None:
    for index in range(ends.size):
        draw_instance(draw, first + index)
        for word in range(keys.shape[1]):
            solver.state.key[word] = keys[index, word]
        ends[index] = LEFT
        if solve(solver, draw.labels, labels):
            ends[index] = judge_labels(
                draw.labels, draw.sizes.size, labels, matching, judged[index:]
            )


def solve_trials(
    method: Method, space: Workspace, first: int, judged: Judged, ends: Array, team: Team
) -> None:
    """Where the method has a solver, fill in `judged`, and how each trial ended."""
    setting, count = space.model, len(judged)
    if setting.n > MOST_SOLVED or not setting.complete or type(method).solver is Method.solver:
        return
    work = draw_votes(space.draw), empty_state(setting.n, np.zeros(3, np.uint64))
    if (solver := method.solver(work, setting.noise)) is not None:
        for start, stop in team.slices(count, 10 * count * space.seconds, 1):
            keys = stream_keys(setting.seed, range(first + start, first + stop))
            out = space.scratch[0], space.matching, judged[start:stop], ends[start:stop]
            _solve_trials(space.draw, solver, first + start, keys, *out)
