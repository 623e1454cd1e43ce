"""The text of results and records files: writing a line, finding the header, reading a row."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from unflip.parameters.lists import number
from unflip.saving import as_text

FORMAT_VERSION = 3
HEAD_LINES = 50  # a title may stand above the header


def _format(value: Any) -> Any:
    if isinstance(value, tuple):
        return " ".join(map(repr, value))
    return as_text(value) if isinstance(value, str) else value


def csv_lines(rows: Iterable[Iterable[Any]]) -> str:
    lines = io.StringIO()
    csv.writer(lines, lineterminator="\n").writerows(map(_format, row) for row in rows)
    return lines.getvalue()


def find_header(lines: Sequence[str], names: set[str]) -> tuple[int, str, list[str]] | None:
    """The place, the separator and the columns of the first line that has these names."""
    for index, line in enumerate(lines[:HEAD_LINES]):
        for separator in ",;\t|":
            cells = next(csv.reader([line], delimiter=separator), [])
            for header in ([x.strip() for x in cells], [x.strip().lower() for x in cells]):
                if names <= set(header):  # a parameter's name may have capitals
                    return index, separator, header
    return None


class Texts(dict[str, str]):
    """One row's cells by column, as unflip or a spreadsheet wrote them."""

    def _decimal(self, name: str) -> Decimal:
        try:
            return Decimal(self[name].replace(",", ".") or 0)
        except ArithmeticError:
            raise ValueError(f"its {name} is {self[name]!r}, not a number") from None

    def number(self, name: str) -> float:
        return float(self._decimal(name))

    def whole(self, name: str) -> int:
        return int(text if (text := self[name]).isdecimal() else self._decimal(name))

    def text(self, name: str) -> str:
        return self[name].removeprefix("'")

    def check_format(self) -> None:
        if self.number("format") != FORMAT_VERSION:
            raise ValueError(
                f"it has format {self['format']!r}, and this unflip reads up to {FORMAT_VERSION}"
            )


def read_value(text: str) -> Any:
    """A parameter's value. An apostrophe marks text that would pass for something else."""
    if re.fullmatch(r"-?(\d+([.,]\d+)?(e[-+]?\d+)?|inf)", text, re.IGNORECASE):
        return number("", text.replace(",", "."))
    return {"true": True, "false": False}.get(text.lower(), text.removeprefix("'"))
