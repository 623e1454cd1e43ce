"""The progress bar."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence

from unflip.sweeps.schedule import OpenTrack

_DRAW_SECONDS = 0.5

Draw = Callable[[Sequence[OpenTrack], float, float | None], None]  # tracks, their start and end


def _time_left(tracks: Sequence[OpenTrack], elapsed: float) -> tuple[float, float]:
    """The share of the work that is thought to be done, and the seconds that the rest will take."""
    done = total = 0.0
    for track in tracks:
        stopping, cells = track.track.stopping, track.cells.values()
        share = min(1.0 if each.done else stopping.share_done(each.totals) for each in cells)
        trials = max(each.totals.trials for each in cells)
        whole = (trials / share if share else stopping.trials) * track.trial_seconds
        done, total = done + share * whole, total + whole
    worked = sum(track.timed_seconds for track in tracks)
    return done / (total or 1), (total - done) * (elapsed / worked if worked else 1)


@contextlib.contextmanager
def progress_bar(wanted: bool) -> Iterator[Draw]:
    """It shows only in a terminal or a notebook, and is redrawn twice a second at most."""
    from rich.console import Console

    if not wanted or not ((console := Console(stderr=True)).is_terminal or console.is_jupyter):
        yield lambda *_: None
        return
    from rich import progress

    columns = (progress.BarColumn(), progress.TaskProgressColumn(), "{task.description}")
    with progress.Progress(*columns, console=console, transient=True, auto_refresh=False) as bar:
        task = bar.add_task("starting (a first run compiles the kernels)", total=1)
        bar.refresh()
        drawn = 0.0

        def draw(tracks: Sequence[OpenTrack], start: float, end: float | None) -> None:
            nonlocal drawn
            if (now := time.monotonic()) - max(drawn, start) < _DRAW_SECONDS:
                return
            drawn, (share, left) = now, _time_left(tracks, now - start)
            if end is not None:
                left = min(left, max(end - now, 0))
                share = (now - start) / (now - start + left)
            minutes, seconds = divmod(round(min(left, 3.6e8)), 60)
            text = f"{minutes // 60}:{minutes % 60:02}:{seconds:02} left"
            bar.update(task, completed=share, description=text, refresh=True)

        yield draw
