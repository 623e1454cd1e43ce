"""A cell: one row of the results."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from unflip.estimators.base import Estimator
from unflip.jit.streams import STREAM_VERSION
from unflip.methods.table import Method
from unflip.models.planted.setting import Setting


class Versions(NamedTuple):
    """The code that made some trials. Trials are never added across versions."""

    method: str = ""
    estimator: int = 0
    stream: int = 0


@dataclass(frozen=True)
class Cell:
    method: str
    setting: Setting
    estimator: Estimator
    versions: Versions

    @classmethod
    def of(cls, method: Method, setting: Setting, estimator: Estimator) -> "Cell":
        """As today's code runs it."""
        versions = Versions(method.version, estimator.version, STREAM_VERSION)
        return cls(method.name, setting, estimator, versions)

    def unversioned(self) -> "Cell":
        return replace(self, versions=Versions())

    def __str__(self) -> str:
        return f"{self.method} at {self.setting}"
