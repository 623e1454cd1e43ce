"""`unflip sweep` and `unflip plot`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import unflip
from unflip.cli import values
from unflip.cli.output import check_distinct, running_methods, say
from unflip.cli.values import option
from unflip.figures.formats import figure_path

if TYPE_CHECKING:
    from unflip.sweeps.estimates import Result


def _report(rows: Sequence["Result"], saved: bool) -> None:
    """People get the table. A pipe gets the CSV, unless that went to a file."""
    from unflip.cli.tables import print_table
    from unflip.sweeps.results import format_results

    piped = not saved and not sys.stdout.isatty()
    if piped:
        sys.stdout.write(format_results(rows))
    print_table(rows, sys.stderr if piped else sys.stdout)
    sys.stdout.flush()


def sweep(
    n: Annotated[
        str | None,
        option(
            "Numbers of items: 20,50,1e6, or 20:1e6:12 for 12 geometric steps.",
            "LIST",
            "Model",
            "--n",
        ),
    ] = None,
    p: Annotated[
        str,
        option(
            "Flip probabilities, or formulas in n: 0.1,2*log(n)/n. Default: 1/n.",
            "LIST",
            "Model",
            "--p",
        ),
    ] = "1/n",
    epsilon: values.Epsilon = None,
    sizes: values.Sizes = None,
    classes: values.Classes = None,
    method: Annotated[
        str | None,
        option(
            "bernstein (the default), thesis, likelihood, editing, genie, leiden, louvain, "
            "spectral, modularity, pivot, or package.module:function.",
            "LIST",
        ),
    ] = None,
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
    time: Annotated[
        str | None, option("A limit on the whole run: 90, 10m, 8h, 2d.", "DURATION", "Stopping")
    ] = None,
    out: Annotated[
        Path | None, option("The results, as CSV. The same command resumes it.", "FILE")
    ] = None,
    plot: Annotated[Path | None, option("Draw the curves, as PNG, SVG or PDF.", "FILE")] = None,
    seed: values.Seed = 0,
    jobs: values.Jobs = None,
    storage: values.Storage = "auto",
    scheduler: Annotated[
        str | None, option("Run on the Dask cluster at this address.", "ADDRESS")
    ] = None,
    estimator: values.Estimator = "plain",
    population: values.Population = None,
    mixing: values.Mixing = None,
) -> None:
    """Run Monte Carlo trials, and report the three errors with 95% intervals.

    With no --n or --method, this is the thesis's experiment: both rules, from n = 10 to 1,000,000.
    """
    check_distinct(out, plot)
    if plot is not None:
        figure_path(plot)
    method = method or ("bernstein" if n else "bernstein,thesis")
    with running_methods(method):
        pass
    try:
        rows = unflip.sweep(
            values.item_counts(n),
            values.items(p),
            values.numbers("epsilon", epsilon),
            values.items(method),
            sizes=values.sizes(sizes),
            classes=classes,
            trials=values.number("trials", trials),
            failures=values.number("failures", failures),
            precision=precision,
            time=values.duration(time),
            seed=seed,
            jobs=jobs,
            storage=storage,
            out=out,
            estimator=estimator,
            population=population,
            mixing=mixing,
            scheduler=scheduler,
        )
    except unflip.MethodError as error:
        _report(error.rows, out is not None)
        raise
    except unflip.SweepInterrupted as stop:
        _report(stop.rows, out is not None)
        say(str(stop))
        raise typer.Exit(128 + stop.signal) from None
    _report(rows, out is not None)
    for line in unflip.summarize(rows):
        say(line)
    if plot is not None:
        unflip.plot(rows, out=plot)
        say(f"Drew {plot}.")


def plot(
    results: Annotated[
        list[Path], typer.Argument(help="Results files of unflip sweep.", show_default=False)
    ],
    out: Annotated[Path, option("The figure: PNG, SVG or PDF. Default: curve.png.", "FILE")] = Path(
        "curve.png"
    ),
    error: Annotated[
        str, option("failure_rate (the default), misclassification or pair_error.", "NAME")
    ] = "failure_rate",
    x: Annotated[
        str | None, option("n or p. Default: whichever has more values.", "AXIS", None, "--x")
    ] = None,
    heatmap: Annotated[bool, option("Draw over both n and p.", None, None, "--heatmap")] = False,
    theory: Annotated[
        bool, option("Overlay the proved bound, the critical p and the genie's error.")
    ] = True,
    title: Annotated[str | None, option("A title of your own.", "TEXT")] = None,
) -> None:
    """Draw saved results, with the theory that applies to them."""
    check_distinct(out, *set(results))
    unflip.plot(results, error=error, x=x, heatmap=heatmap, theory=theory, title=title, out=out)
    say(f"Drew {out}.")
