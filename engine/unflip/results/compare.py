"""`compare`: methods against a baseline, trial by trial on the same instances."""

import tempfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from unflip.analysis.intervals import difference_interval, sign_test, student_interval
from unflip.analysis.measures import figure_names, measure_named
from unflip.methods.base import method_column
from unflip.own.code import UserCode
from unflip.own.parameters import AnyValue, shown
from unflip.parameters.choices import Varied, parse
from unflip.results.cells import Cell
from unflip.results.columns import Record, aligned
from unflip.results.frames import is_frame, write_records
from unflip.results.record_values import Trials, read_trials
from unflip.saving import naming, user_path


class Comparison(Record):
    """One method against the baseline in one cell, on the trials that both have.

    A win is a trial in which the method did better. `difference` is the mean of the method's figure
    less the baseline's, with its 95% interval. `p_value` is that of the exact two-sided sign test.
    """


def _compare_pair(ours: Trials, theirs: Trials, error: str) -> dict[str, Any] | None:
    _, here, there = np.intersect1d(ours[0], theirs[0], assume_unique=True, return_indices=True)
    if not here.size:
        return None
    values, baseline = ours[1][here], theirs[1][there]
    differences = values - baseline
    lower, higher = int((differences < 0).sum()), int((differences > 0).sum())
    measure = measure_named(error)
    wins, losses = (lower, higher) if measure.better < 0 else (higher, lower)
    low, high = (
        difference_interval(differences, measure.worst)
        if not measure.raw
        else student_interval(
            float(differences.mean()),
            float(differences.std(ddof=1)) if here.size > 1 else None,
            here.size,
        )
    )
    return {
        **{"trials": here.size, "wins": wins, "ties": here.size - wins - losses, "losses": losses},
        **{"difference": float(differences.mean()), "difference_low": low, "difference_high": high},
        **{"method_mean": float(values.mean()), "baseline_mean": float(baseline.mean())},
        **{"p_value": sign_test(wins, losses)},
    }


def _instances(cell: Cell) -> object:
    return cell.model, cell.seed, cell.stream


def _has_values(cell: Cell, written: Mapping[str, Any]) -> bool:
    n, t, values = cell.model.values["n"], cell.model.values.get("t"), cell.parameters
    for name, value in written.items():
        wanted = (AnyValue().resolve(name, x, n, t) for x in AnyValue().all_values(name, value))
        if values.get(method_column(name)) not in map(shown, wanted):
            return False
    return True


def _baselines(cells: list[Cell], baseline: Any, path: Any) -> dict[object, Cell]:
    """The cell to beat on each sequence of instances."""
    names = list(dict.fromkeys(cell.method.name for cell in cells))
    varied = Varied(baseline or names[0], {}) if baseline in (None, *names) else parse(baseline)
    name = UserCode(varied.thing, None, 1).name if callable(varied.thing) else str(varied.thing)
    name = name if name in names else name.lower()
    rivals = defaultdict(list)
    for cell in cells:
        if cell.method.name == name and _has_values(cell, varied.written):
            rivals[_instances(cell)].append(cell)
    if not rivals:
        methods = ", ".join(dict.fromkeys(str(cell.method) for cell in cells))
        which = " with those parameters" * (name in names)
        raise ValueError(f"{path} has no method {name!r}{which}: choose from {methods}")
    bases = {}
    for instances, some in rivals.items():
        last = {cell.unversioned(): cell for cell in some}
        plain = [x for x in last.values() if x.method.changed.keys() <= varied.written.keys()]
        if baseline is not None and len(last) > 1 and len(plain) != 1:
            methods = ", ".join(str(cell.method) for cell in last.values())
            raise ValueError(f"{path} has several baselines called {name}: choose from {methods}")
        bases[instances] = plain[0] if baseline is not None and plain else next(iter(last.values()))
    return bases


def compare(
    records: Any,
    baseline: Any = None,
    *,
    error: str = "misclassification",
) -> list[Comparison]:
    """Compare each method with a baseline, trial by trial on the same instances.

    Parameters
    ----------
    records
        The file that `sweep` wrote under that name, or a pandas frame of it.
    baseline
        The method to beat, as `sweep` takes it. Default: the file's first. Of several
        versions of it the last counts, and the others are compared with that.
    error
        A measure that the records have.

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
    error = text.lower() if (text := str(error).strip()).lower() in figure_names() else text
    with (
        tempfile.TemporaryDirectory() as folder,
        naming(path := "the frame" if is_frame(records) else records),
    ):
        if is_frame(records):
            write_records(records, error, Path(folder, "records.csv"))
            records = Path(folder, "records.csv")
        trials = read_trials(user_path(records), error)
    if not trials:
        raise ValueError(f"{path} has no trial with a value of {error}")
    bases, comparisons = _baselines(list(trials), baseline, path), []
    for cell, ours in trials.items():
        base = bases.get(_instances(cell), cell)
        if base != cell and (figures := _compare_pair(ours, trials[base], error)):
            row = Comparison(method=cell.method.name, baseline=str(base.method), **cell.parameters)
            row.update(model=cell.model.name, seed=cell.seed, error=error, **figures)
            row.update(method_version=cell.method.version, baseline_version=base.method.version)
            row.cell = cell
            comparisons.append(row)
    if not comparisons:
        chosen = next(iter(bases.values())).method
        raise ValueError(f"{path} has no other method that ran on the same instances as {chosen}")
    return aligned(comparisons)
