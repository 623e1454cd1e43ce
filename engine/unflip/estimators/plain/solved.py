"""Small trials of a method that has a solver, many to a kernel call."""

import numpy as np

from unflip.analysis.errors import Judged, Matching, judge_labels
from unflip.arrays import Array
from unflip.estimators.plain.workspace import Workspace
from unflip.jit.compiling import kernel
from unflip.jit.streams import stream_keys
from unflip.jit.team import Team
from unflip.methods.search.moves import empty_state
from unflip.methods.solvers import Solver, solve
from unflip.methods.table import Method
from unflip.models.planted.draws import Draw, draw_instance, draw_votes

_LARGEST = 400  # past this n, the Python around a trial no longer counts
EXACT, FAILED, LEFT = range(3)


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


def can_solve(method: Method, space: Workspace) -> bool:
    return bool(method.solver) and space.setting.n <= _LARGEST and space.setting.noise.seen == 1


def solve_trials(method: Method, space: Workspace, first: int, judged: Judged, team: Team) -> Array:
    """Fill in `judged`, and say how each trial ended: EXACT, FAILED, or LEFT to the method."""
    assert method.solver
    setting, count = space.setting, len(judged)
    work = draw_votes(space.draw), empty_state(setting.n, np.zeros(3, np.uint64))
    solver, ends = method.solver(work, setting.noise), np.empty(count, np.int8)
    for start, stop in team.slices(count, 10 * count * space.seconds, 1):
        keys = stream_keys(setting.seed, range(first + start, first + stop))
        out = space.scratch[0], space.matching, judged[start:stop], ends[start:stop]
        _solve_trials(space.draw, solver, first + start, keys, *out)
    return ends
