"""`unflip recover`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import unflip
from unflip.cli import values
from unflip.cli.output import (
    check_distinct,
    check_not_standard_input,
    file_or_none,
    is_stream,
    running_own_code,
    standard_output,
)
from unflip.cli.values import option
from unflip.figures.formats import figure_path
from unflip.messages import say
from unflip.parameters.choices import only
from unflip.parameters.lists import number, split
from unflip.saving import replacing, writable_path

if TYPE_CHECKING:
    from unflip.recovery import Recovery

_LISTED_SIZES = 12
_CLEAR_EVIDENCE = 5.0  # log odds; pure noise reaches half of this in a few trials of 100
_MISFIT = 6.0  # standard deviations
_USUAL_MEASURES = ("ami", "precision", "recall", "f1", "classes_found")
_READING = "Reading the file"


def _told_notes(found: "Recovery", classes: int) -> Iterator[str]:
    """Where the data speak against the number of classes that the user gave."""
    if found.sizes.size < classes:
        yield f"Only {found.sizes.size:,} of the {classes:,} classes got any item."
    elif found.misfit > _MISFIT and classes > 1:
        yield (
            "A class has far fewer links inside than the others, so it may be several. Any "
            f"confidence assumes that there are {classes:,}: try it without --classes."
        )


def _summary(found: "Recovery", classes: int | None) -> Iterator[str]:
    n, sizes = found.labels.size, sorted(found.sizes.tolist(), reverse=True)
    listed = ", ".join(f"{size:,}" for size in sizes[:_LISTED_SIZES])
    more = f", ... down to {sizes[-1]:,}" if len(sizes) > _LISTED_SIZES else ""
    counted = "1 class" if len(sizes) == 1 else f"{len(sizes):,} classes"
    yield f"{n:,} items in {counted}, by {found.method}. Sizes: {listed}{more}."
    yield (
        f"Flips: {found.flips:,}. Missed links: {found.missed_rate:.3g} of the pairs inside "
        f"classes. False links: {found.false_rate:.3g} of the pairs across."
    )
    yield from _told_notes(found, classes) if classes else ()
    if found.flips == 0 or found.evidence >= _CLEAR_EVIDENCE or classes == 1:
        return
    if found.evidence <= 0 and 1 < len(sizes) < n:
        yield "These classes show no class structure beyond chance."
    elif found.evidence > 0:
        yield f"The classes are not certain: the log odds are only {found.evidence:.1f}."
    else:
        yield (
            "The data show no class structure in which links are denser inside classes than "
            "across. No other kind was sought."
        )


def recover(
    file: Annotated[
        str,
        typer.Argument(
            help="An edge list, a matrix, or a graph in a standard format; - for stdin.",
            show_default=False,
        ),
    ],
    method: Annotated[
        str,
        option(
            "likelihood (the default), belief, editing, bernstein, thesis, a peer, "
            "or package.module:function. Parameters go in brackets: editing(effort=4).",
            "NAME",
        ),
    ] = "likelihood",
    out: Annotated[
        Path | None, option("Where the CSV item,class goes. Default: stdout.", "FILE")
    ] = None,
    plot: Annotated[Path | None, option("Draw the matrix in class order.", "FILE")] = None,
    truth: Annotated[
        Path | None, option("Known classes (item,class), to count errors against.", "FILE")
    ] = None,
    measures: values.Measures = None,
    p: Annotated[
        str | None,
        option(
            "The flip probability, for bernstein and thesis; it fixes likelihood's rates.",
            "P",
            None,
            "--p",
        ),
    ] = None,
    epsilon: Annotated[
        str | None, option("The smallest class's share, for bernstein and thesis.", "SHARE")
    ] = None,
    classes: Annotated[
        int | None, option("The most classes, for belief, likelihood and the spectral peers.", "K")
    ] = None,
    effort: Annotated[
        float | None, option("A factor on the work of editing. Default: 1.", "FACTOR")
    ] = None,
    confidence: Annotated[
        bool,
        option(
            "Add the chance that each item's class is right, given any --classes.",
            None,
            None,
            "--confidence",
        ),
    ] = False,
    raw_names: Annotated[
        bool, option("Write names such as =1+1 without an apostrophe.", None, None, "--raw-names")
    ] = False,
    seed: values.Seed = 0,
    jobs: values.Jobs = None,
    storage: values.Storage = "auto",
    format: Annotated[
        str | None,
        option(
            "edges, matrix, mtx, npy, npz, gr, parquet, gml, graphml or pajek.", "KIND", _READING
        ),
    ] = None,
    threshold: Annotated[
        float | None, option("Values of this or more are links.", "T", _READING)
    ] = None,
    at_most: Annotated[
        float | None, option("Values of this or less are links.", "T", _READING)
    ] = None,
    unlisted: Annotated[
        str | None,
        option("Pairs that a list lacks are unlinked (the default) or unseen.", "STATE", _READING),
    ] = None,
    symmetrize: Annotated[
        str | None, option("either or both: when two directions disagree.", "RULE", _READING)
    ] = None,
    header: Annotated[
        bool | None, option("Whether the first row names the columns.", None, _READING)
    ] = None,
    comments: Annotated[
        bool | None, option("Whether lines that start with # or % are comments.", None, _READING)
    ] = None,
    delimiter: Annotated[
        str | None, option("A character, or tab or space.", "CHAR", _READING)
    ] = None,
    columns: Annotated[
        str | None,
        option("A link's columns, by name or number: A,B or A,B,VALUE.", "LIST", _READING),
    ] = None,
    skip: Annotated[int, option("Lines to pass over at the top.", "LINES", _READING)] = 0,
    footer: Annotated[
        int | None, option("Lines to pass over at the bottom.", "LINES", _READING)
    ] = None,
    encoding: Annotated[str, option("Default: UTF-8.", "NAME", _READING)] = "utf-8-sig",
) -> None:
    """Find the classes in your own noisy "same or not" relation."""
    from unflip.files.labels import format_labels, read_labels
    from unflip.methods.table import find_methods
    from unflip.own.measures import find_measures

    check_distinct(file, out, plot, truth)
    if (out := file_or_none(out)) is not None:
        writable_path(out)
        if is_stream(file) or is_stream(truth):
            check_not_standard_input(out)
    if plot is not None:
        figure_path(plot)
    told = {"p": p, "epsilon": number("--epsilon", epsilon), "classes": classes, "effort": effort}
    if measures and truth is None:
        raise ValueError("--measures needs the known classes: give --truth")
    with running_own_code(method, measures):  # refuse a bad one before reading
        asked = find_measures(values.named(measures) or _USUAL_MEASURES)
        chosen = only("method", [each.adding(**told) for each in find_methods(method)])
    named = unflip.read(
        file,
        format,
        threshold=threshold,
        at_most=at_most,
        symmetrize=symmetrize,
        unlisted=unlisted,
        footer=footer,
        header=header,
        comments=comments,
        delimiter=delimiter,
        columns=None if columns is None else split(columns),
        skip=skip,
        encoding=encoding,
        storage=storage,
    )
    source, counts = "standard input" if is_stream(file) else file, named.relation.counts
    say("; ".join([f"Read {source} as {named.layout}: {counts}", *named.notes]) + ".")
    known, notes = (None, []) if truth is None else read_labels(truth, named.items, encoding)
    try:
        with running_own_code(method):
            found = unflip.recover(named, method, **told, seed=seed, jobs=jobs)
    except Exception as error:
        if not chosen.kind.own or isinstance(error, ValueError):
            raise
        raise ValueError(f"{method} went wrong: {error!r}") from None
    if confidence and found.confidence is None:
        raise ValueError(f"{found.method} gives no confidence: use likelihood or belief")
    chances = found.confidence if confidence else None
    text, guarded = format_labels(found.items, found.labels, raw_names, chances)
    method_values = chosen.kind.given(chosen.written, named.relation.n).arguments
    messages = list(_summary(found, method_values.get("classes")))
    if known is not None:
        with running_own_code():
            figures = found.errors(known, list(asked.values())).items()
        errors = ", ".join(f"{name} {value:.4g}" for name, value in figures if value is not None)
        messages.append("; ".join([f"Against {truth}: {errors}", *notes]) + ".")
    if guarded:
        messages.append(
            f"Names that a spreadsheet would run ({guarded:,}) got a leading apostrophe; "
            "--raw-names turns that off."
        )
    if plot is not None:
        found.plot(plot)
    with standard_output() if out is None else replacing(out) as target:
        target.write(text)
    say("\n".join(messages))
