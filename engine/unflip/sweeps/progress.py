"""The progress bar."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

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
def _display(console: Any) -> Iterator[Callable[[float, str], None]]:
    """Shows a share and a text. In a notebook it needs no widgets, as Rich's own bar would."""
    if console.is_jupyter:
        from IPython.display import Pretty, display

        line = display(Pretty(""), display_id=True)
        try:
            yield lambda share, text: line.update(Pretty(f"{share:.0%} {text}"))
        finally:
            line.update(Pretty(""))
        return
    from rich import progress

    columns = (progress.BarColumn(), progress.TaskProgressColumn(), "{task.description}")
    with progress.Progress(*columns, console=console, transient=True, auto_refresh=False) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, text: bar.update(task, completed=share, description=text, refresh=True)


@contextlib.contextmanager
def progress_bar(wanted: bool) -> Iterator[Draw]:
    """It shows only in a terminal or a notebook, and is redrawn twice a second at most."""
    from rich.console import Console

    if not wanted or not ((console := Console(stderr=True)).is_terminal or console.is_jupyter):
        yield lambda *_: None
        return
    with _display(console) as show:
        show(0, "starting (a first run compiles the kernels)")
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
            show(share, f"{minutes // 60}:{minutes % 60:02}:{seconds:02} left")

        yield draw
