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
    "sizes": ("Fixed class proportions, such as 3:7.", "SHARES"),
}
_FORMULAS = ("p", "p_in", "p_out", "seen", "classes")


def _parse(name: str, texts: list[str] | None, lists: bool) -> Any:
    """An option that is given several times has the values of all."""
    flag = name.replace("_", "-")
    if not texts:
        return None
    if name == "sizes":
        found = values.sizes(texts)
    elif lists:
        found = values.listing(flag, ",".join(texts), name in _FORMULAS, name in ("n", "classes"))
    else:
        found = [text if name in _FORMULAS else values.number(flag, text) for text in texts]
    if not lists and len(found) > 1:
        raise ValueError(f"--{flag} takes one value here, as this command draws one instance")
    return found if lists else found[0]


def takes_model(lists: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options in place of its first parameter, which gets them as keywords."""
    panel = (
        "Model (lists: 20,50,1e6; 20:1e6:12 in ratios; 0.3..0.49:20 evenly)" if lists else "Model"
    )
    options = {
        name: option(text, "LIST" if lists else word, panel, f"--{name.replace('_', '-')}")
        for name, (text, word) in _OPTIONS.items()
    }
    kind = inspect.Parameter.KEYWORD_ONLY
    added = [
        inspect.Parameter(name, kind, default=None, annotation=Annotated[list[str] | None, each])
        for name, each in options.items()
    ] + [inspect.Parameter("seed", kind, default=0, annotation=values.Seed)]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command, assigned=("__name__", "__doc__"))
        def wrapper(seed: int, **given: Any) -> None:
            model = {name: _parse(name, given.pop(name), lists) for name in _OPTIONS}
            command(model | {"seed": seed}, **given)

        _, *own = inspect.signature(command).parameters.values()
        parameters = added + [each.replace(kind=kind) for each in own]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
        return wrapper

    return decorate
