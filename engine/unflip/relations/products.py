"""A relation's links times a few columns of numbers.

The kernel follows the density and not the storage, so both storages give the same bits.
"""

from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import inline, kernel, unsigned
from unflip.relations.dense.packed import bit_word
from unflip.relations.relation import Relation

Six = tuple[Any, Any, Any, Any, Any, Any]
_DENSE = 1 / 16  # the share of linked pairs from which tables of sums beat listing the links


@inline
def _plus_six(sums: Six, table: Array, x: int, places: Six) -> Six:
    row, (a, b, c, d, e, f) = table[unsigned(x)], places
    return (
        sums[0] + row[unsigned(a)],
        sums[1] + row[unsigned(b)],
        sums[2] + row[unsigned(c)],
        sums[3] + row[unsigned(d)],
        sums[4] + row[unsigned(e)],
        sums[5] + row[unsigned(f)],
    )


@kernel
def _add_listed(indptr: Array, indices: Array, columns: Array, out: Array) -> None:
    """Six columns at a time, so that their sums stay in registers. The last may be repeated."""
    last = out.shape[1] - 1
    for x in range(len(out)):
        for a in range(0, last + 1, 6):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            places = a, b, c, d, min(a + 4, last), min(a + 5, last)
            sums = _plus_six((0.0, 0.0, 0.0, 0.0, 0.0, 0.0), out, x, places)
            for entry in range(indptr[x], indptr[x + 1]):
                sums = _plus_six(sums, columns, indices[unsigned(entry)], places)
            for index in range(6):
                out[x, unsigned(places[index])] = sums[index]


@kernel
def _add_packed(bits: Array, tables: Array, columns: Array, out: Array) -> None:
    """The method of the four Russians: sum each subset of eight items once, then look it up."""
    n, width = out.shape
    for index in range(bits.shape[1]):
        for place in range(min(32, n - 32 * index)):
            table, half = tables[place >> 3], 1 << (place & 7)
            for subset in range(half):
                for column in range(width):
                    added = table[subset, column] + columns[32 * index + place, column]
                    table[unsigned(half + subset), column] = added
        for x in range(n):
            word = bit_word(bits, x, index)
            a, b = unsigned(word & 255), unsigned(word >> 8 & 255)
            c, d = unsigned(word >> 16 & 255), unsigned(word >> 24)
            for column in range(width):
                first = tables[0, a, column] + tables[1, b, column]
                out[x, column] += first + (tables[2, c, column] + tables[3, d, column])


class Product:
    """A @ columns, where A has zeros on its diagonal."""

    def __init__(self, relation: Relation) -> None:
        self._bits = relation.packed() if 2 * relation.links > _DENSE * relation.n**2 else None
        self._lists = relation.neighbours() if self._bits is None else None

    def __call__(self, columns: Array, out: Array | None = None) -> Array:
        """The product, added to `out` if that is given."""
        columns = np.ascontiguousarray(columns)
        out = np.zeros(columns.shape) if out is None else out
        if self._bits is not None:
            _add_packed(self._bits, np.zeros((4, 256, len(out.T))), columns, out)
        elif self._lists:
            _add_listed(*self._lists, columns, out)
        return out
