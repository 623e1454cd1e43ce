"""The words of tables: usual names of columns, and the spellings of values."""

import math
import re
from collections.abc import Sequence

THING = r"(item|node|vertex|id|name|record|rec|entity|user|person|col|column|var)"
_SOURCE = re.compile(rf"(source|src|from|left|first|start|ego){THING}*|{THING}+(1|a|l|left|x)")
_TARGET = re.compile(
    rf"(target|tgt|dst|dest|to|right|second|end|alter){THING}*|{THING}+(2|b|r|right|y)"
)
_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n"), 0.0),
    **dict.fromkeys(("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"), math.nan),
}


def parse_value(text: str) -> float | None:
    """The number in a cell: NaN if it is missing, and None if the cell is other text."""
    text = text.strip().lower()
    if text in _WORDS:
        return _WORDS[text]
    try:
        return None if "_" in text else float(text.replace(",", "."))
    except ValueError:
        return None


def plain_word(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def named_ends(names: Sequence[object]) -> list[int] | None:
    """The columns that are called something like source and target."""
    words = [plain_word(name) for name in names]
    ends = [
        [i for i, word in enumerate(words) if end.fullmatch(word)] for end in (_SOURCE, _TARGET)
    ]
    return [ends[0][0], ends[1][0]] if all(len(end) == 1 for end in ends) else None


def is_value(text: str) -> bool:
    return parse_value(text) is not None


def is_number(text: str) -> bool:
    return is_value(text) and any(map(str.isdigit, text))
