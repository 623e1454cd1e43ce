"""A relation's links times a few columns of numbers.

The kernel follows the density and not the storage, so both storages give the same bits.
"""

import numpy as np

from unflip.arrays import Array
from unflip.compiling import kernel, unsigned
from unflip.relations.packed import bit_word
from unflip.relations.relation import Relation

_DENSE = 1 / 16  # the share of linked pairs from which tables of sums beat listing the links


@kernel
def _add_listed(indptr: Array, indices: Array, columns: Array, out: Array) -> None:
    for x in range(len(out)):
        for y in indices[indptr[x] : indptr[x + 1]]:
            for column in range(out.shape[1]):
                out[x, column] += columns[unsigned(y), column]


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
        self._bits = relation._packed() if 2 * relation.links > _DENSE * relation.n**2 else None
        self._lists = relation._neighbours() if self._bits is None else None

    def __call__(self, columns: Array) -> Array:
        columns, out = np.ascontiguousarray(columns), np.zeros(columns.shape)
        if self._bits is not None:
            _add_packed(self._bits, np.zeros((4, 256, len(out.T))), columns, out)
        elif self._lists:
            _add_listed(*self._lists, columns, out)
        return out
