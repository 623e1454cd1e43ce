"""From values to links: thresholds, triangles and disagreements, for every format."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.files.options import Options
from unflip.relations.inputs import (
    Asymmetry,
    NamedRelation,
    check_shape,
    from_pairs,
    is_sparse,
    store,
)

Place = Callable[[int], str]  # says where the value with this index stands

_WORDS = {  # NetworkX writes {} for a link with no attributes
    **dict.fromkeys(("true", "t", "yes", "y", "{}"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n"), 0.0),
    **dict.fromkeys(("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"), math.nan),
}


def parse_value(text: str) -> float | None:
    """The number in a cell: NaN if it is missing, and None if the cell is other text."""
    text = text.strip().lower()
    if text in _WORDS:
        return _WORDS[text]
    try:
        return None if "_" in text else float(text.replace(",", "."))
    except ValueError:
        return None


def _reaches(values: Array, threshold: float) -> Array:
    """values >= threshold, where the float32 that prints as 0.7 counts as 0.7, widened or not."""
    links = values >= np.float64(threshold)
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            for narrow in (np.float32(threshold), values.dtype.type(threshold)):
                if narrow < np.float64(threshold) == float(str(narrow)):
                    links |= values == narrow
    return links


def to_links(values: Array, ignored: Any, place: Place, options: Options) -> Array:
    """Which values are links. `ignored` indexes those on the diagonal, which may be anything."""
    if values.dtype.kind not in "biuf":
        raise ValueError(f"values must be real numbers, and their type is {values.dtype}")
    links = values == 1 if options.threshold is None else _reaches(values, options.threshold)
    odd = ~links & (values != 0) if options.threshold is None else values != values
    odd[ignored] = False
    if not odd.any():
        return links
    value = values[index := int(odd.argmax())]
    if value != value:
        raise ValueError(f"{place(index)} is empty or NA: put in 0 or 1")
    raise ValueError(
        f"{place(index)} is {value:g}, not 0 or 1: give --threshold T to count values of "
        "T or more as links"
    )


def _disagreement(first: Any, second: Any) -> ValueError:
    return ValueError(
        f"({first}, {second}) is a link and ({second}, {first}) is not: give "
        "--symmetrize either|both to link a pair when either or both say so"
    )


def _symmetrized(
    matrix: Any, links: Any, items: Sequence[Any], options: Options, triangles: bool
) -> Any:
    rows, columns = matrix.nonzero()
    if triangles and ((upper := (rows <= columns).all()) or (rows >= columns).all()):
        from scipy import sparse

        options.notes.append("one triangle of the matrix is wholly zero, so the other is mirrored")
        library: Any = sparse if is_sparse(links) else np
        links = library.triu(links) if upper else library.tril(links)
    elif options.symmetrize == "both":
        return links * links.T
    elif options.symmetrize is None:
        rows, columns = (links > links.T).nonzero()
        first = (
            np.minimum(rows, columns) * np.int64(len(items)) + np.maximum(rows, columns)
        ).argmin()
        error = _disagreement(items[rows[first]], items[columns[first]])
        raise ValueError(f"the matrix is not symmetric: {error}")
    return links + links.T


def summed(matrix: Any) -> Any:
    """A SciPy matrix with one entry for each cell. SciPy takes repeated entries to add up."""
    matrix = matrix.tocsr(copy=True)
    matrix.sum_duplicates()
    return matrix


def from_matrix(
    matrix: Any,
    items: Sequence[Any],
    options: Options,
    place: Callable[[int, int], str] | None = None,
    triangles: bool = True,
) -> NamedRelation:
    """A square array or sparse matrix of values. With `triangles`, one may stand for both."""
    n = check_shape(matrix.shape)
    cell = place or (lambda x, y: f"row {items[x]}, column {items[y]}")
    if is_sparse(matrix):
        from scipy.sparse import csr_array

        cells = matrix.tocoo()
        rows, columns = cells.row, cells.col
        kept = to_links(cells.data, rows == columns, lambda i: cell(rows[i], columns[i]), options)
        links = csr_array((kept[kept], (rows[kept], columns[kept])), shape=(n, n))
    else:
        diagonal = slice(None, None, n + 1)
        links = to_links(matrix.ravel(), diagonal, lambda i: cell(*divmod(i, n)), options)
        links = links.reshape(n, n)
    try:
        relation = store(links, options.storage)
    except Asymmetry:
        relation = store(_symmetrized(matrix, links, items, options, triangles), options.storage)
    return NamedRelation(relation, items, tuple(options.notes))


def from_edges(
    pairs: Array, values: Array | None, items: Sequence[Any], place: Place, options: Options
) -> NamedRelation:
    """Pairs of item numbers, each a link unless its value says that it is not."""
    if values is not None:
        own = pairs[:, 0] == pairs[:, 1]
        links = to_links(values, own, lambda index: f"the value {place(index)}", options)
        if not links.all() and options.symmetrize != "either":
            keys = pairs.max(axis=1) * np.int64(len(items)) + pairs.min(axis=1)
            denied = np.isin(keys, keys[~links]) & links & ~own
            if denied.any() and options.symmetrize is None:
                first, second = pairs[index := int(denied.argmax())]
                error = _disagreement(items[first], items[second])
                raise ValueError(
                    f"the pair {place(index)} is listed again with another value: {error}"
                )
            links &= ~denied
        pairs = pairs[links]
    relation = from_pairs(len(items), pairs, options.storage)
    return NamedRelation(relation, items, tuple(options.notes))
