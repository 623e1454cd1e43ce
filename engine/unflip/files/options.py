"""The options that settle an ambiguous file."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass

from unflip.checks import one_of, whole_number

FORMATS = ("edges", "matrix", "mtx", "npy", "npz", "gr")
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass
class Options:
    """See `unflip.read`. `notes` collects what was decided without them."""

    format: str | None = None
    header: bool | None = None
    comments: bool | None = None
    delimiter: str | None = None
    columns: Sequence[str | int] | None = None
    skip: int = 0
    threshold: float | None = None
    symmetrize: str | None = None
    at_most: float | None = None
    unlisted: str = "unlinked"
    encoding: str = "utf-8-sig"
    storage: str = "auto"

    def __post_init__(self) -> None:
        self.notes: list[str] = []
        self.skip = whole_number("skip", self.skip, 0)
        if self.format is not None:
            self.format = one_of("format", self.format, FORMATS)
        if self.symmetrize is not None:
            self.symmetrize = one_of("symmetrize", self.symmetrize, ("either", "both"))
        if self.delimiter is not None:
            self.delimiter = _DELIMITERS.get(self.delimiter.lower(), self.delimiter)
            if len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n':
                raise ValueError(
                    f"the delimiter must be one plain character, not {self.delimiter!r}"
                )
        threshold = self.threshold
        if threshold is not None and not (
            isinstance(threshold, numbers.Real) and math.isfinite(threshold)
        ):
            raise ValueError(f"threshold must be a number, not {threshold!r}")
        if self.columns is not None and (
            isinstance(self.columns, str) or len(self.columns) not in (2, 3)
        ):
            raise ValueError("columns must list the two ends of a link, and perhaps its value")
