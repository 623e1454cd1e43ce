"""The model's options, which every command that draws instances shares."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from unflip.cli import values
from unflip.cli.values import option

_OPTIONS = {  # each one's help, and the word that stands for its value
    "n": ("The number of items.", "N"),
    "p": ("The flip probability, or a formula such as 2*log(n)/n. Default: 1/n.", "P"),
    "p_in": ("In place of p: the chance of a link inside a class.", "P"),
    "p_out": ("And the chance of a link across classes.", "P"),
    "seen": ("The chance that a pair is seen at all. Default: 1.", "P"),
    "t": ("A free parameter, for use in the formulas.", "T"),
    "epsilon": ("The smallest class's share. Default: 0.3, or that of the fixed sizes.", "SHARE"),
    "classes": ("This many equal classes: a number, or a formula such as sqrt(n).", "K"),
}
_FORMULAS = ("p", "p_in", "p_out", "seen", "classes")


def _parse(name: str, text: str | None, lists: bool) -> Any:
    flag = name.replace("_", "-")
    if text is None:
        return None
    if not lists:
        return text if name in _FORMULAS else values.number(flag, text)
    return values.listing(flag, text, formulas=name in _FORMULAS, whole=name in ("n", "classes"))


def takes_model(lists: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options in place of its first parameter, which gets them as keywords."""
    panel = (
        "Model (lists: 20,50,1e6; 20:1e6:12 in ratios; 0.3..0.49:20 evenly)" if lists else "Model"
    )
    options = {
        name: option(text, "LIST" if lists else word, panel, f"--{name.replace('_', '-')}")
        for name, (text, word) in _OPTIONS.items()
    } | {"sizes": option("Fixed class proportions, such as 3,7.", "LIST", panel)}
    kind = inspect.Parameter.KEYWORD_ONLY
    added = [
        inspect.Parameter(name, kind, default=None, annotation=Annotated[str | None, each])
        for name, each in options.items()
    ] + [inspect.Parameter("seed", kind, default=0, annotation=values.Seed)]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command, assigned=("__name__", "__doc__"))
        def wrapper(sizes: str | None, seed: int, **given: Any) -> None:
            model = {name: _parse(name, given.pop(name), lists) for name in _OPTIONS}
            command(model | {"sizes": values.sizes(sizes), "seed": seed}, **given)

        _, *own = inspect.signature(command).parameters.values()
        parameters = added + [each.replace(kind=kind) for each in own]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
        return wrapper

    return decorate
