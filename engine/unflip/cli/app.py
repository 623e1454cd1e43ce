"""The `unflip` command."""

import gc
import sys
from typing import Annotated

import typer

import unflip
from unflip.cli import instances, recover, sweep
from unflip.cli.output import say

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (sweep.sweep, sweep.plot, instances.explain, recover.recover, instances.sample):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"unflip {unflip.__version__}")
        raise typer.Exit


@app.callback()
def _unflip(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Simulate and recover classes from a noisy equivalence relation."""


def main(arguments: list[str] | None = None) -> None:
    """Bad input ends with its cause and exit status 2, not a traceback."""
    gc.set_threshold(100_000)  # imports make many objects and no garbage: a fifth of start-up
    try:
        app(arguments, prog_name="unflip")
    except (ValueError, MemoryError) as error:
        say(f"unflip: {error or 'out of memory'}")
        sys.exit(2)
    finally:
        gc.freeze()  # and the collector would walk them all again at exit
