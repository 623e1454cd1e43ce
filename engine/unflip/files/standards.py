"""Formats with a standard: Matrix Market, PACE and DIMACS, .npy and .npz."""

import io
import math
import re
import zipfile
import zlib

import numpy as np

from unflip.files.delimited import Table
from unflip.files.edge_lists import Columns, whole_numbers
from unflip.files.links import from_edges, from_matrix, summed
from unflip.files.options import SEEN_COMMENT, Options
from unflip.memory import require_memory
from unflip.relations.inputs import NamedRelation
from unflip.relations.relation import check_shape

BANNER = re.compile(r"(?im)^[ \t]*%*[ \t]*MatrixMarket(?=[ \t]+(?:matrix|vector)\b)(.*)")
PROBLEM_LINE = re.compile(
    r"(?im)^[ \t]*p[ \t]+(?:cep|(edges?|col|sp))[ \t]+(\d+)[ \t]+(\d+)[ \t]*$"
)
_NO_NUMBER = re.compile(rb"(?i)\b(?:nan|inf|infinity)\b|([^\d\s.e+-]|[\d.][+-]|\.\d*\.)")


def read_matrix_market(text: str, options: Options) -> NamedRelation:
    """SciPy reads as much of a number as it can, and fills a short array, so both are checked."""
    from scipy.io import mminfo, mmread

    if (banner := BANNER.search(text, 0, 1 << 16)) is None:
        raise ValueError(
            "line 1 is not a Matrix Market banner (%%MatrixMarket matrix ...): "
            "if it only lists links, give --format edges"
        )
    start = re.compile(r"(?:\s*%.*)*+").match(text, banner.end()).end()  # type: ignore[union-attr]
    above, body = b"\n" * text.count("\n", 0, start), text[start:].encode() + b"\n"
    if body.translate(None, b"0123456789 \t\n"):
        body = body.translate(bytes.maketrans(b",dD", b".ee"))
        for odd in (each for each in _NO_NUMBER.finditer(body) if each[1]):
            line = len(above) + body.count(b"\n", 0, odd.start()) + 1
            raise ValueError(f"line {line} holds something that is not a number")
    kind = re.sub("(unsigned-)?integer", "real", banner[1].lower())
    data = f"%%MatrixMarket{kind}".encode() + above + body.replace(b"+", b"")
    rows, columns, entries, layout, _, symmetry = mminfo(io.BytesIO(data))
    n = check_shape((rows, columns))
    if layout == "array":
        entries = {"general": n * n, "skew-symmetric": n * (n - 1) // 2}.get(
            symmetry, n * (n + 1) // 2
        )
    if entries > (len(body.split()) - 2 if layout == "array" else len(body)):
        raise ValueError(f"the size line claims {entries:,} entries, more than the file holds")
    options.layout = ["Matrix Market"]
    if SEEN_COMMENT in text[:start]:
        options.unlisted = options.unlisted or "unseen"
    return from_matrix(mmread(io.BytesIO(data)), range(1, n + 1), options)


def read_pace(text: str, options: Options) -> NamedRelation:
    if (problem := PROBLEM_LINE.search(text)) is None:
        raise ValueError("it has no line 'p cep ITEMS LINKS'")
    n, claimed = check_shape((int(problem[2]),) * 2), int(problem[3])
    above = "\n" * text.count("\n", 0, problem.start())
    body, options.layout = text[problem.end() :], ["DIMACS" if problem[1] else "PACE"]
    if re.search(r"(?im)^[ \t]*(?:[nv][ \t]+\d|[ea]?[ \t]*\d+[ \t]+\d+[ \t]+[-\d.])", body):
        raise ValueError(f"it is {options.layout[0]} with weights: save it as a list of links")
    body = re.sub(r"(?im)^[ \t]*e[ \t]+", "", body) if problem[1] else body
    table = Table(above + body, Options(delimiter=" ", comments=True), "cC#%")
    pairs, place = np.zeros((0, 2), np.int32), str
    if table.head:
        columns = Columns(table, table.first_line, 2)
        ends = [whole_numbers(column) for column in columns.cells]
        if any(end is None or end.min() < 1 or end.max() > n for end in ends):
            for line, cells in table.rows():
                if not all(
                    cell.isdecimal() and cell[0] != "0" and int(cell) <= n for cell in cells
                ):
                    raise ValueError(f"line {line} must link two items from 1 to {n}")
        pairs = np.column_stack(ends) - 1  # type: ignore[arg-type]
    named = from_edges(pairs, None, range(1, n + 1), place, options)
    if claimed not in (len(pairs), named.relation.links):
        raise ValueError(
            f"line {len(above) + 1} promises {claimed:,} links and the file has {len(pairs):,}: "
            "is it complete?"
        )
    return named


def read_npy(data: bytes, options: Options) -> NamedRelation:
    file, header = io.BytesIO(data), np.lib.format
    narrow = header.read_magic(file) == (1, 0)
    shape, _, dtype = (header.read_array_header_1_0 if narrow else header.read_array_header_2_0)(
        file
    )
    n = check_shape(shape)
    if dtype.hasobject:
        raise ValueError("it holds pickled objects, which are never loaded")
    if math.prod(shape) * dtype.itemsize > len(data):
        raise ValueError(f"its header claims {n:,} items, more than the file holds")
    options.layout = ["a NumPy array"]
    return from_matrix(np.load(io.BytesIO(data), allow_pickle=False), range(n), options)


def read_npz(data: bytes, options: Options) -> NamedRelation:
    from scipy.sparse import load_npz

    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        names = archive.namelist()
        require_memory(sum(member.file_size for member in archive.infolist()), "unpacking it")
        if len(names) == 1 and names[0].endswith(".npy"):
            return read_npy(archive.read(names[0]), options)
        if "format.npy" not in names:
            raise ValueError(
                "it is a zip archive (a workbook?) but no SciPy matrix: save it as CSV"
            )
        n = check_shape(tuple(np.load(io.BytesIO(archive.read("shape.npy"))).tolist()))
        matrix = load_npz(io.BytesIO(data))
    except (zipfile.BadZipFile, zlib.error, KeyError) as error:
        raise ValueError(f"it is not a whole .npz file: {error}") from None
    if hasattr(matrix, "check_format"):
        matrix.check_format()
    options.layout = ["a SciPy matrix"]
    return from_matrix(summed(matrix) if options.weighted else matrix, range(n), options)
