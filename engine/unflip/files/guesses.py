"""Every guess about a table's layout. Where two readings fit, these refuse and name both."""

import re
from collections.abc import Callable, Sequence
from typing import NoReturn

from unflip.files.names import THING, is_number, is_value, named_ends, plain_word

TITLE_ROWS = 10  # the most lines of text that may stand above a table
_MANY = 10  # rows, from which one that is unlike all the others is no link
_DECIMAL_COMMA = re.compile(r"(?<![^\s;|])[+-]?\d+,\d+([eE][+-]?\d+)?(?![^\s;|])")
_SHORT_NAMES = (["u", "v"], ["i", "j"], ["v1", "v2"], ["x1", "x2"])
_CLOSING = re.compile(r"(?i)\b(total|sum|count|end|rows?|records|links|edges|exported|generated)\b")

Cells = Sequence[str]


def find_delimiter(lines: Cells) -> str:
    """CleverCSV chooses among the characters that most of these lines have."""
    text, spaced = "\n".join(lines), all(len(line.split()) > 1 for line in lines)
    marks = [x for x in "\t;,| " if 2 * sum(x in line for line in lines) >= len(lines) > 0]
    if (spaced or marks[:1] != [","]) and "," not in _DECIMAL_COMMA.sub("", text):
        marks = [each for each in marks if each != ","]  # it is only in values such as 1,0
    if "\t" in text and len({len(line.split()) for line in lines}) == 1 and spaced:
        return "\t" if all("\t" in line for line in lines) else " "  # they may be mixed
    if len(marks) < 2 or marks[0] == "\t":
        return [*marks, ","][0]
    even = [x for x in marks if len({line.count(x) for line in lines}) == 1]
    # Spaces, and punctuation with a space after it, are common inside names.
    even = [
        x for x in even if (x != " " or even == ["|", " "]) and text.count(x) > text.count(f"{x} ")
    ]
    if len(even) > 1 and " | " not in text:
        raise ValueError(f"cells may be split at {even[0]!r} or at {even[1]!r}: give --delimiter")
    from clevercsv import Detector

    dialect = Detector().detect(text, delimiters=even or [x for x in marks if x != " "])
    return (dialect and dialect.delimiter) or marks[0]


def lists_neighbours(text: str) -> bool:
    """Whether rows are like 'ann: bob, cy'. A name may hold a colon, but then has no row."""
    rows = re.findall(r"(?m)^([^:,;\t\n]+):(?:[ \t](.*)|$)", text)
    listed = {
        x.strip() for _, rest in rows for mark in ("[,;\t]", r"\s") for x in re.split(mark, rest)
    }
    return 2 * len(rows) > text.strip().count("\n") and any(
        name.strip() in listed for name, _ in rows
    )


def may_be_row(comment: str, delimiter: str, width: int) -> bool:
    """A line such as '#tag,other' fits the table."""
    cells = [cell for cell in re.split(rf"[{re.escape(delimiter)}\t]", comment) if cell.strip()]
    attached = comment[1:2].strip() not in ("", "#", "%", "!") or comment[1:2] == delimiter != " "
    return attached and (not width or width == len(cells) > 1)


def is_usual_header(first: Cells, body: Sequence[Cells]) -> bool:
    """Whether a row has the usual names for the ends of a link, and no item is called alike."""
    words, ends = [plain_word(cell) for cell in first[:2]], named_ends(first)
    if words in _SHORT_NAMES or (words[:1] == words[1:] and re.fullmatch(THING, words[0])):
        ends = [0, 1]
    others = {cell for row in body if row != first for cell in row[: max(ends or [0]) + 1]}
    stems = {cell[:-1] for cell in others if not cell.isdigit()}  # id1 and id2 may be beside id3
    return ends is not None and not any(first[end][:-1] in stems for end in ends)


def count_title_rows(rows: Sequence[Cells], width: int, delimiter: str) -> int:
    """A title is prose that does not fit the table, and is not made of its names or values."""
    for count, cells in enumerate(rows[: min(TITLE_ROWS, len(rows) - 1)]):
        filled, below = [cell for cell in cells if cell], rows[count + 1 :]
        names = {cell for row in below for cell in row}
        headed = len(cells) < 12 and any(
            is_usual_header(row, below[index + 1 :]) for index, row in enumerate(below[:3])
        )
        fits = len(filled) > 1 and len(cells) in (width, width - 1) and not headed
        prose = len(filled) == 1 or delimiter == " " or any(" " in cell for cell in cells)
        known = [cell in names or is_value(cell) for cell in filled]
        data = filled[0] in names or (2 * sum(known) >= len(known) and not headed)
        if fits or data or not prose or not cells[0] or is_usual_header(cells, below):
            return count
    return max(min(TITLE_ROWS, len(rows) - 1), 0)


def _shape(name: str) -> str:
    """What names of one family have in common: 'rec12' and 'rec7', or 'a' and 'b'."""
    return "a" if len(name) == 1 and name.isalpha() else re.sub(r"\d+", "0", name)


def _refuse(which: str, cells: Cells, advice: str) -> NoReturn:
    raise ValueError(f"{which}, {', '.join(cells[:3])}, may be {advice}")


def has_header(
    line: int, first: Cells, body: Sequence[Cells], recurs: Callable[[str], bool]
) -> bool:
    """Whether the first row of an edge list names its columns."""
    ends, names = first[:2], [cell for row in body for cell in row[:2]]
    if is_usual_header(first, body) or (not first[0] and len(first) > 2):
        return True
    if body and len(first) == len(body[-1]) - 1 and body[0][0] == "1":
        return not any(map(is_number, first))  # R leaves out the name of the row numbers
    if not body or any(map(recurs, ends)):
        return False
    for column, cell in enumerate(first[2:], 2):
        below = all(is_value(row[column]) for row in body if column < len(row))
        if below and cell and list(first) != ["0", "1", "2"]:
            return not is_value(cell)
    numbers = sum(map(is_number, ends)), sum(map(is_number, names))
    unlike = numbers == (0, len(names)) or (list(ends) == ["0", "1"] and not numbers[1])
    if unlike and len(body) >= _MANY:
        return True
    family = (
        set(map(_shape, ends)) <= set(map(_shape, names))
        or len(set(map(len, [*ends, *names]))) == 1
    )
    if not unlike and (family or all(numbers)):
        return False
    advice = "give --header or --no-header, or --skip for a title"
    _refuse(f"line {line}", first, f"a header or a link, as neither name appears again: {advice}")


def check_first_link(line: int, first: Cells, links: int) -> None:
    """For a first row whose items have no other link."""
    if links > 2 and first[1] == str(links):
        advice = f"give --skip {line}, or --no-header if it is a link"
        raise ValueError(
            f"line {line}, {', '.join(first[:3])}, may count the items and links: {advice}"
        )


def check_last_link(last: Cells, others: Cells) -> None:
    """For a last row whose first item has no other link. `others` are some of the other names."""
    numbered = len(others) > 3 and all(map(is_number, others)) and not is_number(last[0])
    if numbered or _CLOSING.search(" ".join(last)):
        _refuse(
            "the last row", last, "a footer or a link: give --footer 1, or --footer 0 if a link"
        )
