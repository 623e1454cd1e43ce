"""The options that settle an ambiguous file."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass

from unflip.checks import one_of, whole_number

WRITTEN = ("edges", "matrix", "mtx", "npy", "npz", "gr")
FORMATS = (*WRITTEN, "parquet", "gml", "graphml", "pajek")
# The marks of a list, and of a Matrix Market file, in which unlisted pairs are unseen.
SEEN_COLUMN, SEEN_COMMENT = "seen_link", "% unlisted pairs are unseen"
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass
class Options:
    """See `unflip.read`. `layout` and `notes` collect what was decided without them."""

    format: str | None = None
    header: bool | None = None
    comments: bool | None = None
    delimiter: str | None = None
    columns: Sequence[str | int] | None = None
    skip: int = 0
    threshold: float | None = None
    symmetrize: str | None = None
    at_most: float | None = None
    unlisted: str | None = None
    footer: int | None = None
    encoding: str = "utf-8-sig"
    storage: str = "auto"

    def __post_init__(self) -> None:
        self.layout: list[str] = []
        self.notes: list[str] = []
        self.skip = whole_number("skip", self.skip, 0)
        if self.format is not None:
            self.format = one_of("format", self.format, FORMATS)
        if self.footer is not None:
            self.footer = whole_number("footer", self.footer, 0)
        if self.unlisted is not None:
            self.unlisted = one_of("unlisted", self.unlisted, ("unlinked", "unseen"))
        if self.symmetrize is not None:
            self.symmetrize = one_of("symmetrize", self.symmetrize, ("either", "both"))
        if self.delimiter is not None:
            self.delimiter = _DELIMITERS.get(self.delimiter.lower(), self.delimiter)
            if len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n':
                raise ValueError(
                    f"the delimiter must be one plain character, not {self.delimiter!r}"
                )
        for name, value in (("threshold", self.threshold), ("at_most", self.at_most)):
            if value is not None and not (isinstance(value, numbers.Real) and math.isfinite(value)):
                raise ValueError(f"{name} must be a number, not {value!r}")
        if self.threshold is not None and self.at_most is not None:
            raise ValueError("give --threshold or --at-most, not both")
        if self.columns is not None and (
            isinstance(self.columns, str) or len(self.columns) not in (2, 3)
        ):
            raise ValueError("columns must list the two ends of a link, and perhaps its value")

    @property
    def weighted(self) -> bool:
        """Whether values may be other than 0 and 1."""
        return self.threshold is not None or self.at_most is not None

    def describe(self, kind: str, delimiter: str, header: bool) -> None:
        split = {"\t": "tabs", " ": "spaces"}.get(delimiter, repr(delimiter))
        self.layout = self.layout or [
            kind,
            f"split at {split}",
            "a header" if header else "no header",
        ]
