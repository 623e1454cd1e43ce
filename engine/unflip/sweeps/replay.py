"""Whether users' code still gives the answers that are saved.

Its version cannot see all that decides them. So a cell's first trials, and its stored failed ones,
are run again before the cell is reused or extended.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping

from unflip.estimators.totals import FIRST_TRIALS, Totals
from unflip.messages import say
from unflip.methods.base import METHODS
from unflip.own.parameters import Own
from unflip.parameters.fields import Parameterized
from unflip.results.cells import Cell
from unflip.results.store import Store
from unflip.sweeps.plan import Task, plan_tracks
from unflip.sweeps.schedule import OpenTrack
from unflip.sweeps.stopping import Stopping


class Replay:
    """Tracks for the trials that have fingerprints, each with a store of its own."""

    def __init__(self, task: Task, expected: Mapping[int, str], storage: str) -> None:
        self._task, self._expected, self.tracks = task, expected, []
        for _, some in itertools.groupby(enumerate(sorted(self._expected)), lambda x: x[1] - x[0]):
            trials, store = [trial for _, trial in some], Store()
            store.totals[task.cell] = Totals(trials[0])
            (track,) = plan_tracks(
                [task._replace(stopping=Stopping(trials[-1] + 1), measures=())], storage
            )
            self.tracks.append(OpenTrack(track, store))

    def changed(self) -> str:
        """'model', 'method' or ''. A trial that no longer fails has no fingerprint."""
        cells = (each for track in self.tracks for each in track.cells.values())
        found = {trial: x for each in cells for trial, x in each.totals.fingerprints.items()}
        pairs = [(x.split("/"), found.get(i, "").split("/")) for i, x in self._expected.items()]
        if self._task.model.own and any(old[0] != new[0] for old, new in pairs if new[0]):
            return "model"
        if all(old == new for old, new in pairs if old[1]):
            return ""
        return "method" if self._task.method.own else "model"


def _is_unchecked(owner: Parameterized) -> bool:
    """A version that the user states is taken on trust."""
    return isinstance(owner, Own) and not owner.code.states_version


def needs_replay(task: Task) -> bool:
    return _is_unchecked(task.model) or _is_unchecked(task.method)


def _replay_of(task: Task, store: Store, storage: str) -> Replay:
    """A new cell of a user's model is checked against another method's first instances."""
    cell = task.cell
    if cell in store.saved or not _is_unchecked(task.model):
        return Replay(task, store.saved.get(cell, Totals()).fingerprints, storage)
    others = (
        x
        for other, x in store.saved.items()
        if (other.model, other.seed) == (cell.model, cell.seed)
    )
    saved = next(others, Totals()).fingerprints.items()
    instances = {trial: x.split("/")[0] + "/" for trial, x in saved if trial < FIRST_TRIALS}
    return Replay(task._replace(method=METHODS["pivot"]), instances, storage)


def find_generations(
    tasks: Iterable[Task], store: Store, storage: str, run: Callable[[list[OpenTrack]], None]
) -> dict[Cell, tuple[int, int]]:
    """For each cell, the saved generations that replay, or else the first that are free.

    A model that has changed does so for all its cells, so that they still pair.
    """
    current = {task.cell: task for task in tasks}
    waiting = list(current)
    while waiting:
        replays = {cell: _replay_of(current[cell], store, storage) for cell in waiting}
        run([track for replay in replays.values() for track in replay.tracks])
        changes = {cell: replay.changed() for cell, replay in replays.items()}
        models, waiting = {cell.model for cell in changes if changes[cell] == "model"}, []
        for cell, task in current.items():
            of_model, of_method = task.generations
            if cell.model in models or changes.get(cell):
                next_ = (of_model + 1, 0) if cell.model in models else (of_model, of_method + 1)
                current[cell] = task._replace(generations=next_)
                waiting.append(cell)
    for cell, task in current.items():
        if any(task.generations) and task.cell not in store.saved and cell in store.saved:
            name = (cell.method if task.generations[1] else cell.model).name
            say(f"Note: {name} no longer gives its saved answers, though its source is the same.")
            break
    return {cell: task.generations for cell, task in current.items()}
