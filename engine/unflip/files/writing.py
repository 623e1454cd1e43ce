"""Writing a relation for other tools."""

import contextlib
import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.checks import one_of
from unflip.files.options import SEEN_COLUMN, SEEN_COMMENT, WRITTEN
from unflip.files.reading import suffix_of
from unflip.relations.relation import Relation
from unflip.relations.scoring import require_square

_SUFFIXES = {"csv": "edges", "tsv": "edges", "txt": "edges"} | {name: name for name in WRITTEN}


def format_for(path: Path | None, kind: str | None) -> str:
    """The format that was asked for, or that the file's name implies."""
    if kind is not None:
        return one_of("format", kind, WRITTEN)
    if path is not None and suffix_of(path) not in _SUFFIXES:
        choices = ", ".join(WRITTEN)
        raise ValueError(
            f"cannot tell a format from the name {path.name}: give --format, one of {choices}"
        )
    return "edges" if path is None else _SUFFIXES[suffix_of(path)]


def item_numbers(kind: str, n: int) -> range:
    """The names that reading the file gives its items."""
    return range(n) if kind in ("npy", "npz") else range(1, n + 1)


def _write_pairs(file: Any, heading: str, columns: Sequence[Array], delimiter: str) -> None:
    """The columns are two ends, and perhaps a value."""
    import pyarrow as pa
    from pyarrow import csv

    file.write(f"{heading}\n".encode())
    table = pa.table({str(index): each + (index < 2) for index, each in enumerate(columns)})
    csv.write_csv(table, file, csv.WriteOptions(include_header=False, delimiter=delimiter))


def _listed(relation: Relation, keep_unlinked: bool) -> Sequence[Array]:
    """The links; or where not all pairs are seen, those that are, with their values."""
    links = relation.pairs(keep_unlinked)
    if relation.gaps is None:
        return links
    gaps = relation.gaps.pairs()
    return [*np.hstack([links, gaps]), np.repeat([1, 0], [links[0].size, gaps[0].size])]


def _write_matrix(file: Any, relation: Relation, delimiter: str) -> None:
    require_square(relation.n, 3, "the matrix")
    line = np.full(2 * relation.n, ord(delimiter), np.uint8)
    line[-1] = ord("\n")
    for row, seen in zip(relation.to_dense().view(np.uint8), relation.seen.to_dense(), strict=True):
        line[::2] = np.where(seen, row + ord("0"), ord("?"))
        file.write(line.tobytes().replace(b"?", b"NA"))


def write_relation(file: Any, relation: Relation, kind: str, name: str = "") -> None:
    """To an open binary file. Its `name` asks for tabs (.tsv), spaces (.txt) or gzip (.gz)."""
    n, delimiter = relation.n, {"tsv": "\t", "txt": " "}.get(suffix_of(name), ",")
    if not (complete := relation.complete) and kind in ("npz", "gr"):
        raise ValueError(
            f"{kind} cannot tell an unseen pair from a non-link: use .csv, .mtx or .npy"
        )
    packing: Any = contextlib.nullcontext(file)
    if name.lower().endswith(".gz"):
        packing = gzip.GzipFile("", "wb", 1, file, mtime=0)
    with packing as file:
        if kind == "npy":
            np.save(
                file,
                relation.to_dense()
                if complete
                else np.ma.filled(relation.to_masked().astype("f2"), np.nan),
            )
        elif kind == "npz":
            from scipy.sparse import save_npz

            save_npz(file, relation.to_sparse())
        elif kind == "matrix":
            _write_matrix(file, relation, delimiter)
        elif kind == "edges":  # an item with no link is listed with itself, so that it is kept
            columns = _listed(relation, True)
            heading = delimiter.join(["source", "target", SEEN_COLUMN][: len(columns)])
            _write_pairs(file, heading, columns, delimiter)
        elif kind == "gr":
            _write_pairs(file, f"p cep {n} {relation.links}", relation.pairs(), " ")
        else:
            first, second, *values = _listed(relation, False)
            field = "pattern symmetric" if complete else f"integer symmetric\n{SEEN_COMMENT}"
            banner = f"%%MatrixMarket matrix coordinate {field}\n{n} {n} {first.size}"
            _write_pairs(file, banner, [second, first, *values], " ")
