"""Whether users' code still gives the answers that are saved.

Its version cannot see all that decides them. So a cell's first trials, and its stored failed ones,
are run again before the cell is reused or extended.
"""

import itertools
from collections.abc import Callable, Iterable

from unflip.estimators.totals import Totals
from unflip.messages import say
from unflip.own.parameters import Own
from unflip.results.cells import Cell
from unflip.results.store import Store
from unflip.sweeps.plan import Task, plan_tracks
from unflip.sweeps.schedule import OpenTrack
from unflip.sweeps.stopping import Stopping


class Replay:
    """Tracks for the trials that have fingerprints, each with a store of its own."""

    def __init__(self, task: Task, saved: Totals, storage: str) -> None:
        self._expected, self.tracks = saved.fingerprints, []
        for _, some in itertools.groupby(enumerate(sorted(self._expected)), lambda x: x[1] - x[0]):
            trials, store = [trial for _, trial in some], Store()
            store.totals[task.cell] = Totals(trials[0])
            (track,) = plan_tracks([task._replace(stopping=Stopping(trials[-1] + 1))], storage)
            self.tracks.append(OpenTrack(track, store))

    def agrees(self) -> bool:
        cells = (each for track in self.tracks for each in track.cells.values())
        found = {trial: x for each in cells for trial, x in each.totals.fingerprints.items()}
        return self._expected.items() <= found.items()


def needs_replay(task: Task) -> bool:
    """A version that the user states is taken on trust."""
    owners = (each for each in (task.model, task.method) if isinstance(each, Own))
    return not all(each.code.states_version for each in owners)


def find_generations(
    tasks: Iterable[Task], store: Store, storage: str, run: Callable[[list[OpenTrack]], None]
) -> dict[Cell, int]:
    """For each cell, the saved generation that replays, or else the first that is free."""
    waiting, found, stale = {task.cell: task for task in tasks}, {}, []
    while waiting:
        replays = {
            cell: Replay(task, store.saved.get(task.cell, Totals()), storage)
            for cell, task in waiting.items()
        }
        run([track for replay in replays.values() for track in replay.tracks])
        for cell, replay in replays.items():
            task = waiting.pop(cell)
            if not replay.agrees():
                waiting[cell] = task._replace(generation=task.generation + 1)
                continue
            found[cell] = task.generation
            stale += [cell] * (task.generation > 0 and task.cell not in store.saved)
    if stale:
        say(f"Note: {stale[0]} no longer gives its saved answers, though its source is the same.")
    return found
