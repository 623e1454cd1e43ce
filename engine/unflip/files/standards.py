"""Formats with a standard: Matrix Market, PACE's .gr, .npy and .npz."""

import io
import math
import re
import zipfile
import zlib

import numpy as np

from unflip.files.delimited import Table
from unflip.files.edge_lists import Columns, whole_numbers
from unflip.files.links import from_edges, from_matrix, summed
from unflip.files.options import Options
from unflip.memory import require_memory
from unflip.relations.inputs import NamedRelation, check_shape

BANNER = re.compile(r"(?im)^[ \t]*%*[ \t]*MatrixMarket(?=[ \t]+(?:matrix|vector)\b)(.*)")
PROBLEM_LINE = re.compile(r"(?im)^[ \t]*p[ \t]+cep[ \t]+(\d+)[ \t]+(\d+)[ \t]*$")


def read_matrix_market(text: str, options: Options) -> NamedRelation:
    from scipy.io import mminfo, mmread

    if (banner := BANNER.search(text, 0, 1 << 16)) is None:
        raise ValueError("line 1 is not a Matrix Market banner (%%MatrixMarket matrix ...)")
    above = "\n" * text.count("\n", 0, banner.start())
    data = f"%%MatrixMarket{banner[1].lower()}{above}{text[banner.end() :]}\n".encode()
    rows, columns, entries, _, field, _ = mminfo(io.BytesIO(data))
    n = check_shape((rows, columns))
    if entries > len(data):
        raise ValueError(f"the size line claims {entries:,} entries, more than the file can hold")
    if field != "pattern":
        data = data.replace(b",", b".")  # SciPy would read 0,5 as 0
    if field == "integer":  # and 0.5 as 0
        data = data.replace(b"integer", b"real", 1)
    return from_matrix(mmread(io.BytesIO(data)), range(1, n + 1), options)


def read_pace(text: str, options: Options) -> NamedRelation:
    if (problem := PROBLEM_LINE.search(text)) is None:
        raise ValueError("it has no line 'p cep ITEMS LINKS'")
    n, claimed = check_shape((int(problem[1]),) * 2), int(problem[2])
    above = "\n" * text.count("\n", 0, problem.start())
    table = Table(above + text[problem.end() :], Options(delimiter=" ", comments=True), "cC#%")
    pairs, place = np.zeros((0, 2), np.int32), str
    if table.head:
        columns = Columns(table, 1, 2)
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
    return from_matrix(matrix if options.threshold is None else summed(matrix), range(n), options)
