"""`unflip plot`, `table` and `compare`: the commands that read what a sweep wrote."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

import unflip
from unflip.cli import values
from unflip.cli.output import (
    check_distinct,
    file_or_none,
    is_stream,
    report_records,
    show,
    standard_output,
)
from unflip.cli.values import option
from unflip.messages import say
from unflip.saving import replacing, user_path, writable_path


def plot(
    results: Annotated[
        list[Path], typer.Argument(help="Results files of unflip sweep.", show_default=False)
    ],
    out: Annotated[
        Path,
        option("The figure: PNG, SVG or PDF, or - for PNG on stdout. Default: curve.png.", "FILE"),
    ] = Path("curve.png"),
    error: Annotated[
        str, option(f"{values.FIGURES}. Default: failure_rate.", "NAME")
    ] = "failure_rate",
    x: values.Axis = None,
    y: Annotated[str | None, option("The second axis of a heat map.", "AXIS", None, "--y")] = None,
    heatmap: Annotated[bool, option("Draw over two parameters.", None, None, "--heatmap")] = False,
    bars: values.Bars = None,
    scale: Annotated[
        str | None,
        option(
            "The error's axis: log, linear, exponent, on which exp(-cn) is straight, or ratio, "
            "which is -ln(error) over the genie's.",
            "KIND",
        ),
    ] = None,
    x_scale: Annotated[str | None, option("log or linear.", "KIND")] = None,
    theory: Annotated[
        bool, option("Overlay the proved bound, the genie's error and the known limits.")
    ] = True,
    title: Annotated[str | None, option("A title of your own.", "TEXT")] = None,
) -> None:
    """Draw saved results, with the theory that applies to them."""
    for each in results:
        check_distinct(out, each)
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "curve.png") if is_stream(out) else out
        unflip.plot(
            results,
            error=error,
            x=x,
            y=y,
            heatmap=heatmap,
            bars=bars,
            scale=scale,
            x_scale=x_scale,
            theory=theory,
            title=title,
            out=target,
        )
        if is_stream(out):
            with standard_output() as file:
                file.write(target.read_bytes())
        else:
            say(f"Drew {out}.")


def table(
    results: Annotated[
        list[Path], typer.Argument(help="Results files of unflip sweep.", show_default=False)
    ],
    error: Annotated[
        str, option(f"{values.FIGURES}. Default: misclassification.", "NAME")
    ] = "misclassification",
    out: Annotated[
        Path | None, option("A .tex, .md or .csv file. Default: Markdown on stdout.", "FILE")
    ] = None,
) -> None:
    """A table for a paper: methods across, parameters down, and the best in bold."""
    for each in results:
        check_distinct(out, each)
    text = unflip.table(results, error, out=file_or_none(out))
    if file_or_none(out):
        say(f"Wrote {out}.")
    else:
        show(text.rstrip())


def compare(
    records: Annotated[
        Path, typer.Argument(help="The file of unflip sweep --records.", show_default=False)
    ],
    baseline: Annotated[
        str | None, option("The method to beat. Default: the first in the file.", "NAME")
    ] = None,
    error: Annotated[
        str, option(f"{values.FIGURES}. Default: misclassification.", "NAME")
    ] = "misclassification",
    out: Annotated[
        Path | None, option("The comparisons, as .tex, .md, or else CSV.", "FILE")
    ] = None,
) -> None:
    """Is my method better? Wins, ties and losses on the same instances, and a paired test."""
    from unflip.reports.documents import comparisons_document
    from unflip.reports.tables import comparisons_table

    check_distinct(records, out)
    if file_or_none(out):
        writable_path(out)
    rows = unflip.compare(records, baseline, error=error)
    if out and (kind := out.suffix[1:].lower()) in ("tex", "md"):
        with replacing(user_path(out)) as file:
            file.write(comparisons_document(rows, kind).encode())
        show(comparisons_table(rows, sys.stdout))
    else:
        report_records(rows, comparisons_table, out)
