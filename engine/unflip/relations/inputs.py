"""Users' arrays, sparse matrices, graphs and frames, checked and stored as relations."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from unflip.arrays import Array
from unflip.checks import one_of
from unflip.jit.compiling import kernel, unsigned
from unflip.relations import costs
from unflip.relations.dense.packed import add_transpose, empty_bits
from unflip.relations.relation import (
    PackedRelation,
    Relation,
    check_shape,
    from_links,
    from_pairs,
)
from unflip.relations.sparse.blocks import (
    check_entries,
)

_CHUNK = 1 << 18  # cells of a dense matrix that are checked at a time


@dataclass(frozen=True)
class NamedRelation:
    """A relation whose items have names. `layout` and `notes` say how a file was understood."""

    relation: Relation
    items: Sequence[Any]
    notes: tuple[str, ...] = ()
    layout: str = ""

    def __repr__(self) -> str:
        return repr(self.relation)


def is_instance(value: Any, module: str, name: str) -> bool:
    """isinstance, for a library that need be neither installed nor imported."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_sparse(value: Any) -> bool:
    return any(is_instance(value, "scipy.sparse", name) for name in ("sparray", "spmatrix"))


def _refuse_value(x: int, y: int, value: Any) -> NoReturn:
    kind = Incomplete if value != value else ValueError
    raise kind(f"the relation must hold only 0 and 1, and [{x}, {y}] is {value}")


class Incomplete(ValueError):
    """A matrix has NaN, which stands for a pair that was not seen."""


class Asymmetry(ValueError):
    """A matrix differs from its transpose."""


def _refuse_asymmetry(x: int, y: int) -> NoReturn:
    raise Asymmetry(f"the relation must be symmetric, and [{x}, {y}] differs from [{y}, {x}]")


def _from_dense(matrix: Array) -> Relation:
    n = check_shape(matrix.shape)
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"the relation must hold only 0 and 1, and its type is {matrix.dtype}")
    bits, step = empty_bits(n), max(1, _CHUNK // n)
    for start in range(0, n, step):
        rows = matrix[start : start + step]
        ones = rows if rows.dtype == bool else rows == 1
        if ones is not rows and np.count_nonzero(known := ones | (rows == 0)) < known.size:
            np.fill_diagonal(known[:, start:], True)
            for x, y in np.argwhere(~known)[:1]:
                _refuse_value(start + x, y, rows[x, y])
        packed = np.packbits(ones, axis=1, bitorder="little")
        bits.view(np.uint8)[start : start + len(rows), : packed.shape[1]] = packed
    items = np.arange(n, dtype=np.uint32)
    bits[items, items >> 5] &= ~(np.uint32(1) << (items & 31))
    either = bits.copy()
    add_transpose(bits, either, False)
    if not np.array_equal(either, bits):
        x = int((either != bits).any(axis=1).argmax())
        missing = np.unpackbits((either[x] ^ bits[x]).view(np.uint8), bitorder="little")
        _refuse_asymmetry(*sorted((x, int(missing.argmax()))))
    return PackedRelation(n, bits)


@kernel
def _keep_ones(indptr: Array, indices: Array, ones: Array) -> None:
    """Drop the diagonal and the stored zeros, in place."""
    count = start = 0
    for x in range(indptr.size - 1):
        for entry in range(start, indptr[x + 1]):
            y = indices[unsigned(entry)]
            indices[unsigned(count)] = y
            count += ones[unsigned(entry)] & (y != x)
        start, indptr[x + 1] = indptr[x + 1], count


@kernel
def _first_asymmetry(indptr: Array, indices: Array, cursors: Array) -> tuple[int, int]:
    """A pair that sorted rows hold in one direction only, or (-1, -1)."""
    for x in range(indptr.size - 1):
        for entry in range(cursors[x], indptr[x + 1]):
            y = indices[unsigned(entry)]
            if y < x or cursors[y] == indptr[y + 1] or indices[cursors[y]] > x:
                return min(x, y), max(x, y)
            if indices[cursors[y]] < x:
                return indices[cursors[y]], y
            cursors[y] += 1
    return -1, -1


def _from_sparse(matrix: Any, storage: str) -> Relation:
    check_shape(matrix.shape)
    check_entries(matrix.nnz, "the relation", 16)
    if matrix.format != "csr" or not matrix.has_canonical_format:
        matrix = matrix.tocsr(copy=True)
        matrix.sum_duplicates()
    indptr, ones = matrix.indptr.astype(np.int32), matrix.data[: matrix.nnz] == 1
    indices = matrix.indices[: matrix.nnz].astype(np.int32)
    others = np.flatnonzero(~ones & (matrix.data[: matrix.nnz] != 0))
    rows = np.searchsorted(indptr, others, side="right") - 1
    for index in np.flatnonzero(rows != indices[others])[:1]:
        _refuse_value(rows[index], indices[others[index]], matrix.data[others[index]])
    _keep_ones(indptr, indices, ones)
    x, y = _first_asymmetry(indptr, indices, indptr.copy())
    if x >= 0:
        _refuse_asymmetry(x, y)
    return from_links(indptr, indices[: indptr[-1]], storage)


def store(value: Any, storage: str = "auto") -> Relation:
    """A relation, an array or a SciPy sparse matrix, in the chosen storage."""
    storage = one_of("storage", storage, costs.STORAGES)
    if is_sparse(value):
        return _from_sparse(value, storage)
    if not isinstance(value, Relation):
        value = _from_dense(np.asarray(value))
    if storage in ("auto", value.storage):
        return value
    if value.gaps is not None:
        return with_gaps(value.with_gaps(None), value.gaps, storage)
    if storage == "dense":
        return PackedRelation(value.n, value.packed())
    indptr, indices = value.neighbours()
    return from_links(indptr, indices, storage)


def reordered(relation: Relation, places: Array) -> Relation:
    """The same relation, with item x in the place places[x]."""
    pairs = places[np.column_stack(relation.pairs())]
    moved = from_pairs(relation.n, pairs, relation.storage, guess=False)
    return moved.with_gaps(relation.gaps and reordered(relation.gaps, places))


def with_gaps(links: Relation, gaps: Relation, storage: str) -> Relation:
    """The relation in which only these pairs were seen. Both parts share one storage."""
    if storage == "auto":
        storage = max(links, gaps, key=lambda part: part.links).storage
    return store(links, storage).with_gaps(store(gaps, storage))
