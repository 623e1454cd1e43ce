"""`unflip threshold`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import unflip
from unflip.cli import values
from unflip.cli.model import takes_model
from unflip.cli.output import (
    check_distinct,
    file_or_none,
    is_stream,
    report_records,
    reporting_faults,
    running_own_code,
)
from unflip.cli.values import option
from unflip.figures.formats import figure_path
from unflip.messages import say
from unflip.parameters.lists import number, split


@takes_model(lists=True)
def threshold(
    model: dict[str, Any],
    solve: Annotated[
        str, option("The parameter that is sought, of the model or the method. Default: p.", "NAME")
    ] = "p",
    target: Annotated[float, option("The value for --error to meet. Default: 0.5.", "VALUE")] = 0.5,
    error: Annotated[
        str, option(f"{values.FIGURES}. Default: failure_rate.", "NAME")
    ] = "failure_rate",
    method: values.Methods = None,
    measures: values.Measures = None,
    between: Annotated[
        str | None, option("The range. Default: 1e-5,0.499 for p and 10,1e4 for n.", "LOW,HIGH")
    ] = None,
    tolerance: Annotated[
        float | None,
        option("Half the interval's width. Default: 0.002 for p, 2% for n.", "WIDTH", "Stopping"),
    ] = None,
    time: values.Time = None,
    out: values.Checkpoint = None,
    plot: Annotated[Path | None, option("Draw the boundary, as PNG, SVG or PDF.", "FILE")] = None,
    jobs: values.Jobs = None,
    storage: values.Storage = "auto",
    scheduler: values.Scheduler = None,
) -> None:
    """How much noise can a method take, and how many items does it need?"""
    from unflip.reports.tables import thresholds_table

    check_distinct(out, plot)
    if plot is not None:
        figure_path(plot)
    ends = None if between is None else [number("--between", x) for x in split(between)]
    report = partial(report_records, table=thresholds_table, out=out if is_stream(out) else None)
    with reporting_faults(report), running_own_code(method, model.get("model"), error, measures):
        found = unflip.threshold(
            *(solve, target, error),
            **model,
            method=values.named(method),
            measures=values.named(measures),
            between=ends,
            tolerance=tolerance,
            time=values.duration(time),
            jobs=jobs,
            storage=storage,
            out=file_or_none(out),
            scheduler=scheduler,
            isolate=True,
        )
    report(found)
    if plot is not None:
        unflip.plot(found, out=plot)
        say(f"Drew {plot}.")
