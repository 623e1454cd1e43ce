"""`unflip sweep`."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import unflip
from unflip.checks import one_of
from unflip.cli import values
from unflip.cli.model import takes_model
from unflip.cli.output import (
    check_distinct,
    file_or_none,
    is_stream,
    reporting_faults,
    running_own_code,
    show,
    standard_output,
)
from unflip.cli.values import option
from unflip.figures.formats import BARS, figure_path
from unflip.messages import say
from unflip.parameters.lists import number

if TYPE_CHECKING:
    from unflip.results.rows import Result


def report(rows: Sequence["Result"], out: Path | None, shown: Sequence[str]) -> None:
    """People get the table. A pipe gets the CSV, unless that went to a file."""
    from unflip.reports.tables import results_table
    from unflip.results.format import format_results

    if is_stream(out) or (out is None and not sys.stdout.isatty()):
        if rows:
            say(results_table(rows, sys.stderr, shown))
        with standard_output() as file:
            file.write(format_results(rows).encode())
    elif rows:
        show(results_table(rows, sys.stdout, shown))


def _could_be_measured(row: "Result", quick: bool) -> bool:
    from unflip.sweeps.auto import rare_estimator

    method, setting = row.cell.known_method, row.cell.setting
    if row.failures != 0 or not (method and setting and (rare := rare_estimator(method, setting))):
        return False
    return not quick or rare.is_quick(method, setting)


@takes_model(lists=True)
def sweep(
    model: dict[str, Any],
    method: values.Methods = None,
    measures: values.Measures = None,
    trials: Annotated[
        str | None,
        option("The most trials in a cell. Default: a few seconds' worth.", "COUNT", "Stopping"),
    ] = None,
    failures: Annotated[
        str | None, option("Stop a cell at this many failed trials.", "COUNT", "Stopping")
    ] = None,
    precision: Annotated[
        float | None,
        option(
            "Stop a cell when its failure rate is known to within this share.", "SHARE", "Stopping"
        ),
    ] = None,
    time: values.Time = None,
    out: values.Checkpoint = None,
    records: Annotated[
        Path | None, option("A CSV row for each trial and method, for unflip compare.", "FILE")
    ] = None,
    plot: Annotated[Path | None, option("Draw the curves, as PNG, SVG or PDF.", "FILE")] = None,
    error: Annotated[
        str | None,
        option(f"What --plot draws: {values.FIGURES}. Default: misclassification.", "NAME"),
    ] = None,
    x: values.Axis = None,
    bars: values.Bars = None,
    jobs: values.Jobs = None,
    storage: values.Storage = "auto",
    scheduler: values.Scheduler = None,
    estimator: Annotated[
        str | None,
        option(
            "plain (the default), importance, splitting, or auto for whichever is needed.",
            "KIND",
            "Rare errors",
        ),
    ] = None,
    population: values.Population = None,
    mixing: values.Mixing = None,
) -> None:
    """Run Monte Carlo trials, and report the errors with 95% intervals.

    With no --n or --method, this is the thesis's experiment: both rules, from n = 10 to 1,000,000,
    with --estimator auto.
    """
    from unflip.own.measures import with_error

    check_distinct(out, plot, records)
    with running_own_code(error, measures):
        figure, kept = with_error(error or "misclassification", values.named(measures))
    if bars is not None:
        one_of("bars", bars, BARS)
    if plot is not None:
        figure_path(plot)
    shown = [each.name for each in kept]
    quick = not model.keys() & {"n", "model"}
    estimator = estimator or ("auto" if quick and not method else "plain")
    names = values.named(method or (["bernstein,thesis"] if quick else None))
    with (
        reporting_faults(partial(report, out=out, shown=shown)),
        running_own_code(names, model.get("model")),
    ):
        rows = unflip.sweep(
            **model,
            method=names,
            measures=kept,
            trials=number("--trials", trials),
            failures=number("--failures", failures),
            precision=precision,
            time=values.duration(time),
            jobs=jobs,
            storage=storage,
            out=file_or_none(out),
            records=records,
            estimator=estimator,
            population=population,
            mixing=mixing,
            scheduler=scheduler,
            isolate=True,
        )
    try:
        report(rows, out, shown)
        say("\n".join(unflip.summarize(rows, error and figure)))
        sizes = [row.n for row in rows if _could_be_measured(row, quick)]
        if sizes and estimator.strip().lower() != "auto" and all(each.better < 0 for each in kept):
            say(
                "Where no trial failed, --estimator auto can measure the errors, "
                f"up to n = {max(sizes):,}."
            )
    finally:  # the figure is worth having even if the table could not be written
        if plot is not None:
            unflip.plot(rows, error=figure, x=x, bars=bars, out=plot)
            say(f"Drew {plot}.")
