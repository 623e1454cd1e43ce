"""`read`: a user's file as a relation with named items."""

import gzip
import io
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from unflip.files import standards
from unflip.files.delimited import Table
from unflip.files.edge_lists import read_edge_list
from unflip.files.frames import from_frame, parquet_frame
from unflip.files.graphs import read_graph
from unflip.files.guesses import lists_neighbours
from unflip.files.matrices import read_matrix
from unflip.files.options import Options
from unflip.memory import require_memory
from unflip.relations.inputs import NamedRelation
from unflip.saving import naming, user_path

FilePath = str | os.PathLike[str]
_BYTES_PER_BYTE = 8  # of memory, to read a text file
_HEAD = 1 << 16


def read_bytes(path: FilePath) -> bytes:
    """A file, or standard input for '-', unpacked if it is gzip."""
    if str(path) == "-":
        data = sys.stdin.buffer.read()
    else:
        require_memory(2 * user_path(path).stat().st_size, "reading it")
        data = user_path(path).read_bytes()
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def decode(data: bytes, encoding: str) -> str:
    """Text, with every kind of line end as a newline."""
    require_memory(_BYTES_PER_BYTE * len(data), "reading it")
    advice = "give --encoding, such as cp1252 or utf-16"
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"it is not text in this encoding ({error}): {advice}") from None
    if "\0" in text:
        raise ValueError(f"it is not text in this encoding (it holds NUL bytes): {advice}")
    if text.startswith("version https://git-lfs"):
        raise ValueError("it is a Git LFS pointer, and not the data: run git lfs pull")
    return text.removeprefix("\ufeff")


def suffix_of(path: FilePath) -> str:
    """'gr' for 'a.gr' and 'A.GR.gz'."""
    return Path(str(path).lower().removesuffix(".gz")).suffix[1:]


_FORMAT_MARKS = {
    "mtx": standards.BANNER,
    "gr": standards.PROBLEM_LINE,
    "graphml": re.compile(r"\A\s*<(\?xml|graphml|gexf|!--)"),
    "gml": re.compile(r"(?m)^\s*graph\s*\["),
    "pajek": re.compile(r"(?im)^\s*\*vertices\s+\d"),
}


def is_parquet(data: bytes) -> bool:
    return data[:4] == b"PAR1" and b"\0" in data[:_HEAD]


def _read_parquet(source: bytes | Path, options: Options) -> NamedRelation:
    options.layout = ["a Parquet table"]
    try:
        return from_frame(parquet_frame(source, options.notes), options)
    except pa.ArrowException as error:
        what = "folder of Parquet files" if isinstance(source, Path) else "whole Parquet table"
        raise ValueError(f"it is not a {what} with plain columns: {error}") from None


def _read_text(text: str, suffix: str, options: Options) -> NamedRelation:
    marked = (kind for kind, mark in _FORMAT_MARKS.items() if mark.search(text, 0, _HEAD))
    kind = options.format or next(marked, suffix if suffix in ("mtx", "gr") else "")
    if kind in ("mtx", "gr"):
        return (standards.read_matrix_market if kind == "mtx" else standards.read_pace)(
            text, options
        )
    if kind in _FORMAT_MARKS:
        return read_graph(text, kind, options)
    if not kind and re.match(r"%\s*bip\b", text):
        raise ValueError(
            "it is a bipartite list, whose two columns number different things: if they are the "
            "same items, give --format edges"
        )
    if not kind and lists_neighbours(text[:_HEAD]):
        raise ValueError("it is an adjacency list, which cannot be read: give each link a row")
    if not (table := Table(text, options)).head:
        raise ValueError("it has no rows")
    listed = kind == "edges" or options.columns is not None
    return (None if listed else read_matrix(table, options)) or read_edge_list(table, options)


def read(
    path: FilePath,
    format: str | None = None,
    *,
    threshold: float | None = None,
    at_most: float | None = None,
    symmetrize: str | None = None,
    unlisted: str | None = None,
    header: bool | None = None,
    comments: bool | None = None,
    delimiter: str | None = None,
    columns: Sequence[str | int] | None = None,
    skip: int = 0,
    footer: int | None = None,
    encoding: str = "utf-8-sig",
    storage: str = "auto",
) -> NamedRelation:
    """Read a relation from a file, for `recover`.

    A file that can be read in two ways is refused, and the error names the option that settles it.

    Parameters
    ----------
    path
        The file, which may be gzipped; a folder of Parquet parts; or '-' for standard input.
    format
        'edges', 'matrix', 'mtx', 'npy', 'npz', 'gr', 'parquet', 'gml', 'graphml' or 'pajek'. By
        default it is found from the content.
    threshold, at_most
        Values of this or more, or of this or less, are links.
    symmetrize
        'either' or 'both', for pairs whose two directions disagree.
    unlisted
        'unseen' if the pairs that a list lacks were never compared. Default: 'unlinked'.
    header, comments
        Whether the first row names the columns, and whether lines that start with # or % are
        comments.
    delimiter
        One character, or 'tab' or 'space'.
    columns
        The two ends of a link and perhaps its value, by name or by number from 1.
    skip, footer
        Lines to pass over, at the top and at the bottom.
    encoding
        Of the text.
    storage
        'auto', 'dense' or 'sparse'.

    Returns
    -------
    A `NamedRelation`: the `relation`, its `items`, and in `layout` and `notes` how it was read.

    Examples
    --------
    >>> with open("links.csv", "w") as file:
    ...     print("ann,bob", file=file)
    ...     print("bob,cy", file=file)
    >>> unflip.read("links.csv").items
    ['ann', 'bob', 'cy']
    """
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"read takes a file's path, not a {type(path).__name__}")
    layout = (format, header, comments, delimiter, columns, skip)
    options = Options(*layout, threshold, symmetrize, at_most, unlisted, footer, encoding, storage)
    with naming(path):
        if user_path(path).is_dir():
            return _read_parquet(user_path(path), options)
        if is_parquet(data := read_bytes(path)) or options.format == "parquet":
            return _read_parquet(data, options)
        if options.format == "npy" or data.startswith(b"\x93NUMPY"):
            return standards.read_npy(data, options)
        if options.format == "npz" or data.startswith(b"PK\x03\x04"):
            return standards.read_npz(data, options)
        text = decode(data, options.encoding)
        del data
        return _read_text(text, suffix_of(path), options)
