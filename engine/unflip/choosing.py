"""From what a user names to models or methods: built in, or callables of their own."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from unflip.checks import listed, require_extra
from unflip.own.code import load
from unflip.parameters.choices import Choice, parse
from unflip.parameters.fields import Parameterized, Table

Kind = TypeVar("Kind", bound=Parameterized)


def _built_in(what: str, name: Any, table: Table) -> Any:
    if (kind := table.get(str(name).lower())) is None:
        raise ValueError(
            f"unknown {what} {name!r}: choose from {', '.join(table)}, "
            "or give your own as package.module:function"
        )
    for library in kind.libraries:
        require_extra(kind.name, library, "peers")
    return kind


def choose(
    what: str, value: Any, table: Table, make_own: Callable[[Any, str | None], Kind]
) -> list[Choice[Kind]]:
    """`value` is one or a list of: a name, a callable, what `vary` gives, or {name: callable}."""
    choices, owns = [], dict[str, tuple[Any, Kind]]()
    for entry in listed(what, value):
        for name, source in entry.items() if isinstance(entry, Mapping) else [(None, entry)]:
            varied = parse(source)
            thing = varied.thing
            if isinstance(thing, str) and ":" in thing:
                name, thing = name or thing, load(what, thing)
            if name is None and not callable(thing):
                choices.append(Choice(_built_in(what, thing, table), varied.written))
                continue
            if not callable(thing):
                raise ValueError(f"the {what} {name!r} is not callable")
            allowed = isinstance(name, str) and re.fullmatch(r"[^\s'](.*\S)?", name)
            if name is not None and (not allowed or name in table):
                raise ValueError(f"{name!r} cannot be the name of your own {what}")
            kind = make_own(thing, name)
            earlier, kind = owns.setdefault(kind.name, (thing, kind))
            if earlier != thing:
                raise ValueError(
                    f"two {what}s are both called {kind.name}: name them, as in "
                    f"{what}={{'mine': function}}"
                )
            choices.append(Choice(kind, varied.written))
    return listed(what, choices)
