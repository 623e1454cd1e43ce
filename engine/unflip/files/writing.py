"""Writing a relation for other tools."""

import contextlib
import gzip
from pathlib import Path
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.checks import one_of
from unflip.files.options import FORMATS
from unflip.files.reading import suffix_of
from unflip.relations.relation import Relation
from unflip.relations.scoring import require_square

_SUFFIXES = {"csv": "edges", "tsv": "edges", "txt": "edges"} | {name: name for name in FORMATS}


def format_for(path: Path | None, kind: str | None) -> str:
    """The format that was asked for, or that the file's name implies."""
    if kind is not None:
        return one_of("format", kind, FORMATS)
    if path is not None and suffix_of(path) not in _SUFFIXES:
        raise ValueError(f"cannot tell a format from the name {path.name}: give --format")
    return "edges" if path is None else _SUFFIXES[suffix_of(path)]


def item_numbers(kind: str, n: int) -> range:
    """The names that reading the file gives its items."""
    return range(n) if kind in ("npy", "npz") else range(1, n + 1)


def _write_pairs(file: Any, heading: str, pairs: tuple[Array, Array], delimiter: str) -> None:
    import pyarrow as pa
    from pyarrow import csv

    file.write(f"{heading}\n".encode())
    table = pa.table([end + 1 for end in pairs], names=["first", "second"])
    csv.write_csv(table, file, csv.WriteOptions(include_header=False, delimiter=delimiter))


def _write_matrix(file: Any, relation: Relation, delimiter: str) -> None:
    require_square(relation.n, 1, "the matrix")
    line = np.full(2 * relation.n, ord(delimiter), np.uint8)
    line[-1] = ord("\n")
    for row in relation.to_dense().view(np.uint8):
        line[::2] = row + ord("0")
        file.write(line.tobytes())


def write_relation(file: Any, relation: Relation, kind: str, name: str = "") -> None:
    """To an open binary file. Its `name` asks for tabs (.tsv), spaces (.txt) or gzip (.gz)."""
    n, delimiter = relation.n, {"tsv": "\t", "txt": " "}.get(suffix_of(name), ",")
    packing: Any = contextlib.nullcontext(file)
    if name.lower().endswith(".gz"):
        packing = gzip.GzipFile("", "wb", 1, file, mtime=0)
    with packing as file:
        if kind == "npy":
            np.save(file, relation.to_dense())
        elif kind == "npz":
            from scipy.sparse import save_npz

            save_npz(file, relation.to_sparse())
        elif kind == "matrix":
            _write_matrix(file, relation, delimiter)
        elif kind == "edges":  # an item with no link is listed with itself, so that it is kept
            _write_pairs(
                file, f"source{delimiter}target", relation._pairs(keep_unlinked=True), delimiter
            )
        elif kind == "gr":
            _write_pairs(file, f"p cep {n} {relation.links}", relation._pairs(), " ")
        else:
            banner = f"%%MatrixMarket matrix coordinate pattern symmetric\n{n} {n} {relation.links}"
            _write_pairs(file, banner, relation._pairs()[::-1], " ")
