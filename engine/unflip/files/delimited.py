"""Delimited text: its delimiter, comments, empty rows and titles.

Lines are blanked and never removed, so that messages can give the line's number in the file.
"""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from unflip.files.options import Options

_DELIMITERS = "\t;,| "  # in order of precedence
TITLE_ROWS = 10  # the most lines of text that may stand above a table
_HEAD_ROWS = 200
_HEAD_SIZE = 1 << 18
_DECIMAL_COMMA = re.compile(r"(?<![^\s;|])[+-]?\d+,\d+([eE][+-]?\d+)?(?![^\s;|])")
_PRINTED = re.compile(r"[(\[]+[^)\]]*,[^(\[]*[)\]]+,?|\[\d+,\].*")  # (1, 2) or [3,] 0 1
_QUOTED = r'("[^"\n]*")'

Item = TypeVar("Item")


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
        self.head = _first_few(self.rows(), lambda row: len(row.cells))
        if margin := _margin(self.head):
            self.text = re.sub(rf"(?m)^{re.escape(self.delimiter) * margin}", "", self.text)
            self.head = [Row(line, cells[margin:]) for line, cells in self.head]
        if self.head and _PRINTED.fullmatch(self.delimiter.join(self.head[-1].cells)):
            raise ValueError(f"line {self.head[-1].line} looks like printed output: save it as CSV")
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


def _margin(rows: list[Row]) -> int:
    """The empty columns left of a table. An upper triangle's staircase is not a margin."""
    blanks = [next(index for index, cell in enumerate(row.cells) if cell) for row in rows]
    return min(blanks) if blanks and blanks[-1] == min(blanks) else 0


def _usual_width(rows: list[list[str]]) -> int:
    """The most common number of cells; of equally common ones, the one lowest in the file."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0


def _first_few(items: Iterable[Item], size: Callable[[Item], int]) -> list[Item]:
    """Enough rows or lines to judge a file by, and fewer if they are long."""
    head, total = [], 0
    for item in itertools.islice(items, _HEAD_ROWS):
        head.append(item)
        if (total := total + size(item)) > _HEAD_SIZE and len(head) > 20:
            break
    return head


def _find_delimiter(text: str) -> str:
    """The first candidate that splits most lines, outside their quotes."""
    lines = _first_few((line for line in _lines(text) if line.strip(_DELIMITERS + "\n")), len)
    lines = [re.sub(_QUOTED, "x", line) for line in lines[len(lines) // 3 :]]  # past any title
    by_spaces = {len(line.split()) for line in lines}
    spaced = min(by_spaces, default=0) > 1
    text = "".join(lines)
    found = [
        each for each in _DELIMITERS if 2 * sum(each in line for line in lines) >= len(lines) > 0
    ]
    if "\t" in found and len(by_spaces) == 1 and not all("\t" in line for line in lines):
        return " "  # tabs and spaces mixed
    if "," in found and (spaced or found[0] != ",") and "," not in _DECIMAL_COMMA.sub("", text):
        found.remove(",")  # it is only in values such as 1,0
    marks = [each for each in found if each != " "]
    if len(marks) < 2 or marks[0] == "\t":
        return found[0] if found else " " if "\t" in text else ","
    # Punctuation inside names is missing from some lines, or has a space after it.
    marks = [each for each in marks if all(each in line for line in lines)] or marks
    marks = [each for each in marks if text.count(each) > text.count(f"{each} ")] or marks
    if len(marks) > 1:
        raise ValueError(f"cells may be split at {marks[0]!r} or at {marks[1]!r}: give --delimiter")
    return marks[0]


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
