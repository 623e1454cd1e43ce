"""Where a command's data and messages go."""

import contextlib
import io
import itertools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import typer

import unflip
from unflip.messages import discard, say
from unflip.saving import replacing, same_file, user_path


def is_stream(path: Path | str | None) -> bool:
    """Whether this is '-', which stands for standard input or output."""
    return str(path) == "-"


def file_or_none(path: Path | None) -> Path | None:
    """None for standard output."""
    return None if path is None or is_stream(path) else user_path(path)


@contextlib.contextmanager
def standard_output() -> Iterator[BinaryIO]:
    """For data, as bytes. If the reader has left, as `head` does, the command goes on."""
    try:
        yield sys.stdout.buffer
        sys.stdout.flush()
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise ValueError(f"cannot write standard output: {error.strerror or error}") from None


def show(text: str) -> None:
    """Text for people, on standard output and in its encoding."""
    with standard_output():
        print(text)


@contextlib.contextmanager
def reporting_faults(report: Callable[[Any], None]) -> Iterator[None]:
    """If a method goes wrong or a signal arrives, `report` the rows that were finished."""
    try:
        yield
    except unflip.MethodError as fault:
        report(fault.rows)
        raise
    except unflip.SweepInterrupted as stop:
        report(stop.rows)
        say(str(stop))
        raise typer.Exit(128 + stop.signal) from None


@contextlib.contextmanager
def running_own_code(*names: Any) -> Iterator[None]:
    """Let package.module:function name a module in the current folder, as `python -m` would.

    Whatever it prints, here or in a worker, goes to standard error.
    """
    if ":" in str(names):
        sys.path.append(os.getcwd())
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def check_distinct(*paths: Path | str | None) -> None:
    """Refuse to write over another file of the same command."""
    named = [path for path in paths if path is not None and not is_stream(path)]
    for first, second in itertools.combinations(named, 2):
        if same_file(first, second):
            raise ValueError(f"{first} is named twice, and writing it would lose what it holds")


def check_not_standard_input(out: Path) -> None:
    """Refuse to write over the file that is being redirected or piped in."""
    data = sys.stdin.buffer.read()
    sys.stdin = io.TextIOWrapper(io.BytesIO(data))
    if data and out.is_file() and out.stat().st_size == len(data) and out.read_bytes() == data:
        raise ValueError(f"{out} is also the input, and writing it would lose what it holds")


def report_records(
    rows: Sequence[Any], table: Callable[[Any, TextIO], str], out: Path | None
) -> None:
    """People get a table of these records. A file, or else a pipe, gets them as CSV."""
    from unflip.results.format import format_rows

    piped = is_stream(out) or (out is None and not sys.stdout.isatty())
    if (path := file_or_none(out)) or piped:
        with replacing(path) if path else standard_output() as file:
            file.write(format_rows(rows).encode())
    (say if piped else show)(table(rows, sys.stderr if piped else sys.stdout))
