"""Delimited text as rows of cells, without comments and the spaces around cells.

Lines are blanked and never removed, so that messages can give the line's number in the file.
"""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from unflip.files.guesses import count_title_rows, find_delimiter, may_be_row
from unflip.files.options import Options

_HEAD_ROWS = 200
_HEAD_SIZE = 1 << 18
_QUOTED = r'((?<![^\n\t;,| ])"(?:[^"]|"")*+")'
_PRINTED = re.compile(r"[(\[]+[^)\]]*,[^(\[]*[)\]]+,?|\[\d+,\].*")  # (1, 2) or [3,] 0 1
_ATTRIBUTES = re.compile(r"(?m)(?<=[\t;, ])\{(?:'.*)?\}$")  # of an edge, as NetworkX writes them
_WEIGHT = re.compile(r"[{ ]'weight': (?:[\w.]+\()?([^,)}]+)")


class Row(NamedTuple):
    line: int
    cells: list[str]


def _lines(text: str) -> Iterator[str]:
    return (match.group() for match in re.finditer(r"[^\n]*\n", text))


class Table:
    """Tidied text, and in `head` its first rows under any title."""

    def __init__(self, text: str, options: Options, marks: str = "#%") -> None:
        text = _without_ends(text if text.endswith("\n") else text + "\n", options)
        text, comments = (text, []) if options.comments is False else _blank_comments(text, marks)
        if (sample := _sample(text)) and all(map(_ATTRIBUTES.search, sample)):
            text = _ATTRIBUTES.sub(lambda each: [*_WEIGHT.findall(each[0]), "1"][0], text)
            options.notes.append("of the links' attributes, only 'weight' is read")
        elif sample and not options.delimiter and all(re.fullmatch("[^;]+;", x) for x in sample):
            text = re.sub(rf"{_QUOTED}|; *(?=\n)", r"\1", text)
            options.notes.append("the semicolon that ends each row is left out")
        self.delimiter = options.delimiter or find_delimiter(_sample(text))
        self.text, self.first_line = _tidy(text, self.delimiter), 1
        self.head = self._read_head()
        if margin := _margin(self.head):
            self.text = re.sub(rf"(?m)^{re.escape(self.delimiter) * margin}", "", self.text)
            self.head = self._read_head()
        if self.head and _PRINTED.fullmatch(self.delimiter.join(self.head[-1].cells)):
            raise ValueError(f"line {self.head[-1].line} looks like printed output: save it as CSV")
        widths = Counter(len(row.cells) for row in reversed(self.head))
        self.width = max(widths, key=widths.__getitem__, default=0)
        for line, comment in comments if options.comments is None else ():
            if may_be_row(comment, self.delimiter, self.width):
                raise ValueError(
                    f"line {line}, {comment[:60]!r}, may be a comment or a row: "
                    "give --comments or --no-comments"
                )
        if comments:
            options.notes.append(f"comments are skipped, from line {comments[0][0]}")
        if count := count_title_rows([row.cells for row in self.head], self.width, self.delimiter):
            title = " / ".join(" ".join(filter(None, row.cells)) for row in self.head[:count])
            self.head, self.first_line = self.head[count:], self.head[count].line
            options.notes.append(f"{title[:100]!r} is skipped as a title")

    def _read_head(self) -> list[Row]:
        head, cells = list[Row](), 0
        for row in itertools.islice(self.rows(), _HEAD_ROWS):
            head.append(row)
            if (cells := cells + len(row.cells)) > _HEAD_SIZE and len(head) > 20:
                break
        return head

    def rows(self) -> Iterator[Row]:
        """The rows that are not empty."""
        reader = csv.reader(_lines(self.text), delimiter=self.delimiter, strict=True)
        line = 1
        try:
            for cells in reader:
                if any(cells) and line >= self.first_line:
                    yield Row(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            raise ValueError(
                f"line {line} has a quote that is not closed properly: {error}"
            ) from None


def _without_ends(text: str, options: Options) -> str:
    """Without the lines that the user asked to pass over, at the top and at the bottom."""
    for _ in range(min(options.footer or 0, len(text))):
        text = text[: text.rstrip("\n\t;,| ").rfind("\n") + 1]
    end = sum(map(len, itertools.islice(_lines(text), options.skip)))
    return "\n" * text.count("\n", 0, end) + text[end:] if end else text or "\n"


def _sample(text: str) -> list[str]:
    """Some lines from under any title, with a letter in place of each quoted cell."""
    whole = text[: text.find("\n", _HEAD_SIZE) + 1 or len(text)]
    whole = re.sub(_QUOTED, "x", whole) if '"' in whole else whole
    lines = whole.split("\n", 10 * _HEAD_ROWS)[: 10 * _HEAD_ROWS]
    lines = [line.strip(" ") for line in lines if line.strip("\t;,| ")][:_HEAD_ROWS]
    return lines[len(lines) // 3 :]


def _blank_comments(text: str, marks: str) -> tuple[str, list[tuple[int, str]]]:
    last = max(text.rfind(mark) for mark in marks)
    if last < 0:
        return text, []
    end = len(text) if text.find('"', 0, last) >= 0 else text.index("\n", last)
    comments, line, place = [], 1, 0

    def blank(match: re.Match[str]) -> str:
        nonlocal line, place
        if not match[1]:
            line, place = line + text.count("\n", place, match.start()), match.start()
            comments.append((line, match[0].strip()))
        return match[1] or ""

    return re.sub(rf"(?m){_QUOTED}|^[ ]*[{marks}].*", blank, text[:end]) + text[end:], comments


def _margin(rows: list[Row]) -> int:
    """The empty columns left of a table. An upper triangle's staircase is not a margin."""
    blanks = [next(index for index, cell in enumerate(row.cells) if cell) for row in rows]
    return min(blanks) if blanks and blanks[-1] == min(blanks) else 0


def _tidy(text: str, delimiter: str) -> str:
    """Without the spaces around cells."""
    gap = "[ \t]" if delimiter == " " else " "
    edges = (f" {delimiter}", f"{delimiter} ", " \n", "\n ", *"\t" * (delimiter == " "))
    if not (text[0] == " " or any(edge in text for edge in edges if " " in text or edge == "\t")):
        return text
    mark = "" if delimiter == " " else re.escape(delimiter)
    around = rf"{_QUOTED}|(?<![^{mark}\n]){gap}+|{gap}+(?=[{mark}\n])"
    if mark:
        return re.sub(around, r"\1", text)
    return re.sub(rf"{around}|( {gap}+|\t{gap}*)", lambda x: x[1] or " " * bool(x[2]), text)
