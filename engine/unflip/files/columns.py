"""Which columns of a list hold a link."""

from collections.abc import Sequence

from unflip.files.names import is_value, named_ends, plain_word
from unflip.files.options import SEEN_COLUMN, Options

VALUES = {"weight", "value", "same", "match", "link", "linked"}
VALUES |= {"score", "similarity", "probability"}
_COUNTERS = {"", "id", "index"}
_DESCRIPTIONS = {"type", "label", "timeset", "interval"}  # Gephi adds these


def choose_columns(
    names: Sequence[object] | None, used: Sequence[int], example: Sequence[object], options: Options
) -> list[int]:
    """The two ends of a link and perhaps its value, from among the columns that are `used`."""
    words = [plain_word(name) for name in names or []]
    if options.columns is None:
        chosen = _usual_columns(words, used, example)
    else:
        chosen = [_find_column(column, words, used) for column in options.columns]
    if left := [str((names and names[i]) or i + 1) for i in used if i not in chosen]:
        options.notes.append(f"columns left out: {', '.join(left)}")
    if words and words[chosen[-1]] == plain_word(SEEN_COLUMN):
        options.unlisted = options.unlisted or "unseen"
    return chosen


def _usual_columns(words: list[str], used: Sequence[int], example: Sequence[object]) -> list[int]:
    ends = named_ends(words) or [i for i in used if not words or words[i]][:2]
    if words and not any(words[:2]) and len(used) == 3:  # a stacked frame names its values only
        ends = list(used[:2])
    if len(ends) < 2:
        raise ValueError("an edge list needs two columns: if it has them, give --delimiter")
    rest = [i for i in used if i not in ends and not (words and words[i] in _COUNTERS)]
    if words:
        valued = any(words[i] in VALUES for i in rest)
        told = {i for i in rest if words[i] in _DESCRIPTIONS or (valued and words[i] not in VALUES)}
        rest = [i for i in rest if i not in told or is_value(str(example[i]))]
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
