"""Delimited text: its delimiter, comments, empty rows and titles.

Lines are blanked and never removed, so that messages can give the line's number in the file.
"""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from unflip.files.options import Options

_DELIMITERS = "\t;,| "  # in order of precedence
_HEAD_ROWS = 200
_HEAD_CHARACTERS = 1 << 18
_DECIMAL_COMMA = re.compile(r"(?<!\S)[+-]?\d+,\d+(?!\S)")
_QUOTED = r'("[^"\n]*")'


class Row(NamedTuple):
    line: int
    cells: list[str]


def _lines(text: str) -> Iterator[str]:
    return (match.group() for match in re.finditer(r"[^\n]*\n", text))


class Table:
    """Tidied text, and its first rows."""

    def __init__(self, text: str, options: Options, marks: str = "#%") -> None:
        text = _blank_lines(text if text.endswith("\n") else text + "\n", options.skip)
        text, comments = (text, []) if options.comments is False else _blank_comments(text, marks)
        self.delimiter = options.delimiter or _find_delimiter(text)
        self.text = _tidy(text, self.delimiter)
        self.head = self._head()
        self.width = _usual_width([row.cells for row in self.head])
        if options.comments is None:
            self._check_comments(comments)

    def rows(self) -> Iterator[Row]:
        """The rows that are not empty."""
        reader = csv.reader(_lines(self.text), delimiter=self.delimiter, strict=True)
        line = 1
        try:
            for cells in reader:
                if any(cells):
                    yield Row(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            raise ValueError(
                f"line {line} has a quote that is not closed properly: {error}"
            ) from None

    def _head(self) -> list[Row]:
        head, cells = [], 0
        for row in itertools.islice(self.rows(), _HEAD_ROWS):
            head.append(row)
            if (cells := cells + len(row.cells)) > _HEAD_CHARACTERS and len(head) > 20:
                break
        return head

    def _check_comments(self, comments: list[Row]) -> None:
        """A line such as '#tag,other' may be a comment or a row."""
        for line, (text,) in comments:
            cells = [cell for cell in _split(text, self.delimiter) if cell]
            attached = text[0] in "#%" and text[1:2].strip() not in ("", "#", "%", "!")
            if attached and (len(cells) == self.width or not self.head):
                raise ValueError(
                    f"line {line}, {text[:60]!r}, may be a comment or a row: "
                    "give --comments or --no-comments"
                )


def _blank_lines(text: str, count: int) -> str:
    """With its first lines emptied."""
    end = sum(map(len, itertools.islice(_lines(text), count)))
    return "\n" * text.count("\n", 0, end) + text[end:] if end else text


def _blank_comments(text: str, marks: str) -> tuple[str, list[Row]]:
    last = max(text.rfind(mark) for mark in marks)
    if last < 0:
        return text, []
    end, comments, line, place = text.index("\n", last), [], 1, 0

    def blank(match: re.Match[str]) -> str:
        nonlocal line, place
        line, place = line + text.count("\n", place, match.start()), match.start()
        comments.append(Row(line, [match.group().strip()]))
        return ""

    return re.sub(rf"(?m)^[ ]*[{marks}].*", blank, text[:end]) + text[end:], comments


def _split(line: str, delimiter: str) -> list[str]:
    line = line.replace("\t", " ").strip() if delimiter == " " else line.rstrip("\n")
    return next(csv.reader(io.StringIO(line), delimiter=delimiter, skipinitialspace=True), [])


def _usual_width(rows: list[list[str]]) -> int:
    """The most common number of cells; of equally common ones, the one lowest in the file."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0


def _find_delimiter(text: str) -> str:
    """The first candidate that splits most lines."""
    lines, size = [], 0
    for line in (line for line in _lines(text) if line.strip(_DELIMITERS + "\n")):
        lines.append(line)
        if len(lines) >= _HEAD_ROWS or (
            (size := size + len(line)) > _HEAD_CHARACTERS and len(lines) > 8
        ):
            break
    later = lines[len(lines) // 3 :]  # titles have had their say by now
    widths = {each: [len(_split(line, each)) for line in later] for each in _DELIMITERS}
    by_spaces = set(widths[" "])
    for delimiter in _DELIMITERS:
        split = sum(width > 1 for width in widths[delimiter])
        if delimiter == "\t" and split < len(later) and len(by_spaces) == 1:
            continue  # tabs and spaces mixed
        if (
            delimiter == ","
            and min(by_spaces, default=0) > 1
            and "," not in _DECIMAL_COMMA.sub("", "".join(later))
        ):
            continue  # spaces, and values such as 1,0
        if split and 2 * split >= len(later):
            return delimiter
    return ","


def _tidy(text: str, delimiter: str) -> str:
    """Without the spaces around cells."""
    if delimiter == " ":
        if "\t" in text or any(run in text for run in ("  ", " \n", "\n ")) or text[0] == " ":
            text = re.sub(rf"{_QUOTED}| [ \t]+|\t[ \t]*", _one_space, text)
            text = text.replace(" \n", "\n").replace("\n ", "\n").removeprefix(" ")
        return text
    mark = re.escape(delimiter)
    edges = (f" {delimiter}", f"{delimiter} ", " \n", "\n ")
    if " " in text and (text[0] == " " or any(edge in text for edge in edges)):
        text = re.sub(rf"{_QUOTED}|(?<![^{mark}\n]) +| +(?=[{mark}\n])", r"\1", text)
    return text


def _one_space(match: re.Match[str]) -> str:
    return match.group(1) or " "
