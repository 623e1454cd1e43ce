"""Every method by name. Importing its module lists it."""

from typing import Any

from unflip.choosing import choose
from unflip.methods import labelling  # noqa: F401
from unflip.methods.base import METHODS as METHODS
from unflip.methods.base import Method
from unflip.methods.cuts import method  # noqa: F401
from unflip.methods.own import OwnMethod
from unflip.methods.peers import components, graphs, spectra  # noqa: F401
from unflip.parameters.choices import Choice


def find_methods(value: Any) -> list[Choice[Method]]:
    return choose("method", value, METHODS, OwnMethod.of)
