"""Which rows of a list are its title and header, and which columns hold what."""

import re
from collections.abc import Callable, Sequence

from unflip.files.delimited import TITLE_ROWS, Row, Table
from unflip.files.links import parse_value
from unflip.files.options import Options

_THING = r"(item|node|vertex|id|name|record|rec|entity|user|person|col|column|var)"
_SOURCE = re.compile(rf"(source|src|from|left|first|start|ego){_THING}*|{_THING}+(1|a|l|left|x)")
_TARGET = re.compile(
    rf"(target|tgt|dst|dest|to|right|second|end|alter){_THING}*|{_THING}+(2|b|r|right|y)"
)
_SHORT_NAMES = (("u", "v"), ("i", "j"), ("v1", "v2"), ("x1", "x2"))
_VALUE = {
    "weight",
    "value",
    "same",
    "match",
    "link",
    "linked",
    "score",
    "similarity",
    "probability",
}
_COUNTERS = {"", "id", "index"}
_DESCRIPTIONS = {"type", "label", "timeset", "interval"}  # Gephi adds these


def plain_word(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def named_ends(names: Sequence[object]) -> list[int] | None:
    """The columns that are called something like source and target."""
    words = [plain_word(name) for name in names]
    ends = [
        [i for i, word in enumerate(words) if end.fullmatch(word)] for end in (_SOURCE, _TARGET)
    ]
    return [ends[0][0], ends[1][0]] if all(len(end) == 1 for end in ends) else None


def _is_number(cell: str) -> bool:
    return parse_value(cell) is not None and any(map(str.isdigit, cell))


def drop_titles(table: Table, options: Options) -> list[Row]:
    """The head without the lines above the table. Those cannot be links, or they are refused."""
    rows, width = table.head, table.width
    items = {cell for row in rows[1:] if len(row.cells) == width for cell in row.cells[:2]}
    named = [
        i for i, row in enumerate(rows[1:TITLE_ROWS], 1) if is_known_header(row, rows[i + 1 :])
    ]
    count = 0
    for index, (_, cells) in enumerate(rows[: min(TITLE_ROWS, len(rows) - 1)]):
        filled = [cell for cell in cells if cell]
        fits = len(cells) == width and (len(filled) > 1 or not cells[0])
        is_prose = table.delimiter == " " or " " in "".join(cells)
        above_header = is_prose and named and index < named[0]
        numbered = [row.cells[0] for row in rows[index + 1 : index + 3]] == [
            "1",
            "2",
        ]  # as R writes
        short_header = 1 < len(cells) == width - 1 and (
            named_ends(cells) or (numbered and '"' in table.text)
        )
        is_link = cells[0] in items - {""} or all(map(_is_number, filled))
        if (
            is_link
            or short_header
            or (len(filled) > 1 and not is_prose)
            or (fits and not above_header)
        ):
            break
        count += 1
    if count:
        title = " / ".join(" ".join(filter(None, row.cells)) for row in rows[:count])
        options.notes.append(
            f"{title[:100]!r}, above line {rows[count].line}, is skipped as a title"
        )
    return rows[count:]


def is_known_header(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row has the usual names for the ends of a link, which no item has."""
    ends = named_ends(row.cells)
    if ends is None:
        return False
    seen = {cell for other in body if other.cells != row.cells for cell in other.cells}
    kinds = {(_shape(cell), len(cell)) for cell in seen}  # id1 and id2 may be items beside id3
    names = [row.cells[end] for end in ends]
    return not any(name in seen or (_shape(name), len(name)) in kinds for name in names)


def _shape(name: str) -> str:
    """What names of one family have in common: 'rec12' and 'rec7', or 'a' and 'b'."""
    return "a" if len(name) == 1 and name.isalpha() else re.sub(r"\d+", "0", name)


def has_header(rows: Sequence[Row], recurs: Callable[[str], bool], options: Options) -> bool:
    """Whether the first row of an edge list names its columns."""
    first, body = rows[0], rows[1:]
    if options.header is not None:
        return options.header
    if options.columns and not all(str(column).isdigit() for column in options.columns):
        return True
    if is_known_header(first, body) or (not first.cells[0] and len(first.cells) > 2):
        return True
    names = [cell for row in body for cell in row.cells[:2]]
    numbered = any(map(_is_number, names))
    if body and len(first.cells) == len(body[-1].cells) - 1 and _is_number(body[0].cells[0]):
        return not any(map(_is_number, first.cells))  # R leaves out the name of the row numbers
    if first.cells in (["0", "1"], ["0", "1", "2"]) and body and not numbered:
        return True  # pandas' names for columns that have none
    if first.cells[:1] == first.cells[1:2] and re.fullmatch(_THING, plain_word(first.cells[0])):
        return True
    for column, cell in enumerate(first.cells if body else []):
        below = [row.cells[column] for row in body if column < len(row.cells)]
        if column < 2 and cell and not _is_number(cell) and all(map(_is_number, below)):
            return not any(_is_number(end) or recurs(end) for end in first.cells[:2])
        if column > 1 and parse_value(cell) is None and None not in map(parse_value, below):
            return True
    ends = first.cells[:2]
    has_value = len(first.cells) > 2 and any(
        parse_value(cell) is not None for cell in first.cells[2:] if cell
    )
    if not body or has_value or (numbered and any(map(_is_number, ends))) or any(map(recurs, ends)):
        return False
    if tuple(map(plain_word, ends)) in _SHORT_NAMES and not set(map(_shape, ends)) & set(
        map(_shape, names)
    ):
        return True
    if set(map(_shape, ends)) <= set(map(_shape, names)) or len(set(map(len, ends + names))) == 1:
        return False
    raise ValueError(
        f"line {first.line}, {', '.join(first.cells[:3])}, may be a header or a link, as neither "
        "name appears again: give --header or --no-header, or --skip for a title"
    )


def choose_columns(
    names: Sequence[object] | None, used: Sequence[int], example: Sequence[object], options: Options
) -> list[int]:
    """The two ends of a link and perhaps its value, from among the columns that are `used`."""
    words = [plain_word(name) for name in names or []]
    if options.columns is not None:
        return [_find_column(column, words, used) for column in options.columns]
    ends = (named_ends(names) if names else None) or [i for i in used if not names or words[i]][:2]
    if names and not any(words[:2]) and len(used) == 3:  # a stacked frame names its values only
        ends = list(used[:2])
    if len(ends) < 2:
        raise ValueError("an edge list needs two columns: if it has them, give --delimiter")
    rest = [i for i in used if i not in ends and not (names and words[i] in _COUNTERS)]
    texts = [i for i in rest if names and parse_value(str(example[i])) is None]
    has_value = names and any(words[i] in _VALUE for i in rest)
    rest = [
        i
        for i in rest
        if i not in texts
        or not (words[i] in _DESCRIPTIONS or (has_value and words[i] not in _VALUE))
    ]
    if len(rest) > 1:
        raise ValueError(
            f"there are {len(used)} columns: give --columns A,B or A,B,VALUE, by name or "
            "number, to say which hold a link"
        )
    return ends + rest


def _find_column(column: str | int, words: list[str], used: Sequence[int]) -> int:
    if plain_word(column) in words:
        return words.index(plain_word(column))
    if str(column).isdigit() and int(column) - 1 in used:
        return int(column) - 1
    raise ValueError(f"there is no column {column!r}: give its name, or its number from 1")
