"""The `unflip` command."""

import gc
import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import unflip
from unflip.cli import instances, recover, results, sweep, threshold
from unflip.cli.output import show
from unflip.messages import discard, say


class _PlainFlags:
    """A flag takes no value, so its help shows no type."""

    def get_params(self, context: Any) -> Any:
        parameters = super().get_params(context)  # type: ignore[misc]
        for parameter in parameters:
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""
        return parameters


class _Command(_PlainFlags, TyperCommand):
    pass


class _Group(_PlainFlags, TyperGroup):
    pass


app = typer.Typer(
    cls=_Group, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for command in (
    sweep.sweep,
    threshold.threshold,
    results.plot,
    results.table,
    results.compare,
    instances.explain,
    recover.recover,
    instances.sample,
):
    app.command(cls=_Command)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        show(f"unflip {unflip.__version__}")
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
    for name in ("stdin", "stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # closed by the shell
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
        elif name == "stdout" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="unflip")
    except (ValueError, MemoryError) as error:
        say(f"unflip: {str(error) or 'out of memory'}")
        sys.exit(2)
    except OSError as error:
        discard(sys.stdout)
        say(f"unflip: {error}")
        sys.exit(2)
    finally:
        gc.freeze()  # or the collector would walk every imported object at exit
