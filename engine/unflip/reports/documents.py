"""Tables for documents: LaTeX, Markdown or CSV, by a file's ending. Users' text stays text."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unflip.reports.tables import comparison_columns, comparisons_key

FORMATS = ("md", "tex", "csv")
BOLD, PLUS_MINUS = "\x02{}\x03", "\x04"  # marks that escaping leaves alone
_MARKS = {
    "tex": {"\x02": r"\textbf{", "\x03": "}", "\x04": r"$\pm$", "\x05": "{}"},
    "md": {"\x02": "**", "\x03": "**", "\x04": "±", "\x05": ""},
}


def plain_text(value: Any) -> str:
    """On one line, and with none of our marks."""
    return re.sub(r"[\x00-\x1f]", " ", "" if value is None else str(value))


def format_of(out: Any) -> str:
    if (kind := Path(str(out)).suffix[1:].lower()) not in FORMATS:
        raise ValueError(
            f"cannot write a table to {out}: its name must end in .{', .'.join(FORMATS)}"
        )
    return kind


def typeset(header: Sequence[str], rows: Sequence[Sequence[str]], kind: str, key: str) -> str:
    """`key` says what the figures are. It goes under Markdown, and in a comment of LaTeX."""
    from tabulate import tabulate

    def escaped(text: str) -> str:
        if kind == "md":
            return re.sub(
                r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)|__", lambda x: "\\" + "\\".join(x[0]), text
            )
        return re.sub(r"^(?=[\[*])", "\x05", text)  # or the end of the row before would take it

    names, *body = ([escaped(cell) for cell in row] for row in (header, *rows))
    if kind == "md":  # here the marks have a width, so they are set first
        body = [[cell.translate(str.maketrans(_MARKS[kind])) for cell in row] for row in body]
    text = tabulate(body, names, "latex" if kind == "tex" else "pipe", disable_numparse=True)
    text = text.translate(str.maketrans(_MARKS[kind]))
    return f"% {plain_text(key)}\n{text}\n" if kind == "tex" else f"{text}\n\n{escaped(key)}\n"


def comparisons_document(rows: Sequence[Any], kind: str) -> str:
    columns = comparison_columns(rows, "{} ({}, {})")
    body = [list(map(plain_text, row)) for row in zip(*columns.values(), strict=True)]
    return typeset(list(columns), body, kind, comparisons_key(rows[0]))
