"""The measures that a user asks for: ours by name, and callables (truth, found)."""

import functools
import re
import zlib
from collections.abc import Mapping
from typing import Any

from unflip.analysis.measures import Measure, Trial, figure_names, measure_named, raw_measure
from unflip.checks import finite_number, one_of
from unflip.jit.streams import stream_key
from unflip.messages import describe_error
from unflip.own.code import UserCode, load


def _call(code: UserCode, trial: Trial) -> float:
    try:
        key = stream_key(zlib.crc32(trial.truth.data), zlib.crc32(trial.found.data))
        return finite_number(
            "its value", code.call((trial.truth.copy(), trial.found.copy()), {}, key)
        )
    except Exception as error:
        raise ValueError(f"the measure {code.name} failed: {describe_error(error)}") from error


def _own(name: str | None, function: Any) -> Measure:
    name = name or getattr(function, "__name__", "")
    if not callable(function):
        raise ValueError(f"the measure {name!r} is not callable")
    if not isinstance(name, str) or not re.fullmatch(r"[^\W\d]\w*", name):
        raise ValueError(
            f"{name!r} cannot name a measure: give a word, as in measures={{'mine': f}}"
        )
    code = UserCode(function, name, 2)
    return raw_measure(name, name, functools.partial(_call, code), code=code)


def find_measures(value: Any) -> dict[str, Measure]:
    """One or a list of: a name, a callable, {name: callable}, or [name=]package.module:function."""
    found: dict[str, Measure] = {}
    for entry in (
        value if isinstance(value, list | tuple | set) else [] if value is None else [value]
    ):
        for name, source in entry.items() if isinstance(entry, Mapping) else [(None, entry)]:
            if isinstance(source, str) and ":" in source:
                key, _, path = source.rpartition("=")
                name, source = name or key.strip() or None, load("measure", path.strip())
            if isinstance(source, Measure):
                measure = source
            elif name is None and not callable(source):
                measure = measure_named(one_of("error or measure", source, figure_names()))
            else:
                measure = _own(name, source)
            if found.setdefault(measure.name, measure) != measure:
                raise ValueError(f"two measures are both called {measure.name}")
    return found


def with_error(error: Any, measures: Any) -> tuple[str, list[Measure]]:
    """The name of the figure that `error` stands for, and the measures with it among them."""
    found = find_measures(measures)
    if not (isinstance(error, str) and error.strip() in found):
        found |= (named := find_measures([error]))
        error = next(iter(named))
    return str(error).strip(), list(found.values())
