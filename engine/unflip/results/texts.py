"""The text of results and records files: writing a line, finding the header, reading a row."""

import csv
import io
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from unflip.checks import MAX_ITEMS, whole_number
from unflip.models.planted.rates import Noise
from unflip.models.planted.setting import Formulas, Setting
from unflip.models.planted.sizes import parse_shares
from unflip.parameters.formulas import probability
from unflip.saving import as_text

HEAD_LINES = 50  # a title may stand above the header


def _format(value: Any) -> Any:
    if isinstance(value, tuple):
        return " ".join(map(repr, value))
    return as_text(value) if isinstance(value, str) else value


def csv_line(values: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(_format, values))
    return line.getvalue()


def find_header(lines: Sequence[str], names: set[str]) -> tuple[int, str, list[str]] | None:
    """The place, the separator and the columns of the first line that has these names."""
    for index, line in enumerate(lines[:HEAD_LINES]):
        for separator in ",;\t|":
            cells = next(csv.reader([line], delimiter=separator), [])
            if names <= set(header := [name.strip().lower() for name in cells]):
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
        return int(self._decimal(name))

    def text(self, name: str) -> str:
        return self[name].removeprefix("'")

    def setting(self, formulas: Formulas) -> Setting:
        n = whole_number("n", self.whole("n"), 1, MAX_ITEMS)

        def rate(name: str) -> float:
            return probability(name, self.number(name), n)

        if self["p"]:
            noise = Noise.flipping(rate("p"), rate("seen"))
        else:
            noise = Noise(rate("p_in"), rate("p_out"), rate("seen"))
        if not 0 < (epsilon := self.number("epsilon")) <= 1:
            raise ValueError(f"its epsilon is {epsilon:g}")
        t = self.number("t") if self["t"] else None
        return Setting(
            n, noise, epsilon, parse_shares(self["sizes"]), self.whole("seed"), formulas, t
        )
