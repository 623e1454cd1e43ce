"""The model's options, which every command that draws instances shares."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from unflip.cli import values
from unflip.cli.values import option
from unflip.models.planted.setting import Setting
from unflip.parameters.lists import Typed

_MODEL = (
    "planted (the default), lfr, blocks, network, or package.module:function. "
    "Parameters go in brackets: lfr(mu=0.1..0.8:8)."
)


def takes_model(lists: bool, others: bool = True) -> Callable[[Any], Callable[..., None]]:
    """Give a command these options in place of its first parameter, which gets them as keywords.

    Each field of the planted model is one. With `others`, so is --model.
    """
    panel = (
        "Model (lists: 20,50,1e6; 20:1e6:12 in ratios; 0.3..0.49:20 evenly)" if lists else "Model"
    )
    helps = {"model": _MODEL} if others else {}
    helps |= {name: each.help for name, each in Setting().parameters.items()}
    flags, kind = (
        {name: f"--{name.replace('_', '-')}" for name in helps},
        inspect.Parameter.KEYWORD_ONLY,
    )
    options = {
        name: option(text, "LIST" if lists else "VALUE", panel, flags[name])
        for name, text in helps.items()
    }
    added = [
        inspect.Parameter(name, kind, default=None, annotation=Annotated[list[str] | None, each])
        for name, each in options.items()
    ] + [inspect.Parameter("seed", kind, default=0, annotation=values.Seed)]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command, assigned=("__name__", "__doc__"))
        def wrapper(seed: int, **given: Any) -> None:
            texts = {name: each for name in helps if (each := given.pop(name))}
            model: dict[str, Any] = {"model": values.named(texts.pop("model", None))}
            model |= {name: [Typed(x, flags[name]) for x in each] for name, each in texts.items()}
            command({name: x for name, x in model.items() if x} | {"seed": seed}, **given)

        _, *own = inspect.signature(command).parameters.values()
        parameters = added + [each.replace(kind=kind) for each in own]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
        return wrapper

    return decorate
