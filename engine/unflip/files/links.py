"""From values to links: thresholds, triangles and disagreements, for every format."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.files.options import Options
from unflip.relations.inputs import Asymmetry, NamedRelation, is_sparse, store, with_gaps
from unflip.relations.relation import BlockRelation, Relation, check_shape, from_pairs
from unflip.relations.scoring import require_square
from unflip.relations.sparse.blocks import Blocks

Place = Callable[[int], str]  # says where the value with this index stands
_MIRRORED = "one triangle of the matrix is wholly zero, so the other is mirrored"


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
    """Which values are links. NaN is none, and those at `ignored`, the diagonal, are unchecked."""
    if values.dtype.kind not in "biuf":
        raise ValueError(f"values must be real numbers, and their type is {values.dtype}")
    if options.at_most is not None:
        return _reaches(-values if values.dtype.kind == "f" else -1.0 * values, -options.at_most)
    if options.threshold is not None:
        return _reaches(values, options.threshold)
    odd = ~(links := values == 1) & (values != 0) & (values == values)
    odd[ignored] = False
    if odd.any():
        raise ValueError(
            f"{place(index := int(odd.argmax()))} is {values[index]:g}, not 0 or 1: give "
            "--threshold T to count values of T or more as links, or --at-most T for T or less"
        )
    return links


def _named(relation: Relation, items: Sequence[Any], options: Options) -> NamedRelation:
    return NamedRelation(relation, items, tuple(options.notes), ", ".join(options.layout))


def _one_way_is_enough(matrix: Array, unseen: Array) -> Array:
    """Fill each empty cell from its mirror image, unless that is in a triangle of zeros."""
    lower = np.tri(len(matrix), k=-1, dtype=bool)
    for triangle in (lower, lower.T):
        if not matrix[triangle].any() and np.nan_to_num(matrix.T[triangle]).any():
            return np.where(triangle, matrix.T, matrix)
    return np.where(unseen, matrix.T, matrix)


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

        options.notes.append(_MIRRORED)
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
    unseen: Any = None
    if is_sparse(matrix):
        from scipy.sparse import csr_array

        cells = matrix.tocoo()
        rows, columns = cells.row, cells.col
        if options.unlisted == "unseen":
            pairs = np.column_stack([rows, columns])
            return from_edges(pairs, cells.data, items, lambda i: f"in {cell(*pairs[i])}", options)
        if (np.isnan(cells.data) & (rows != columns)).any():  # then all other pairs are stored
            require_square(n, 20, "a matrix with NaN")
            dense = summed(matrix).toarray()
            if options.weighted:  # a pair that is not listed is no link, whatever the threshold
                dense[(dense == 0) & (dense.T == 0)] = (
                    np.inf if options.threshold is None else -np.inf
                )
            return from_matrix(dense, items, options, place, triangles)
        kept = to_links(cells.data, rows == columns, lambda i: cell(rows[i], columns[i]), options)
        links = csr_array((kept[kept], (rows[kept], columns[kept])), shape=(n, n))
    else:
        diagonal = slice(None, None, n + 1)
        if matrix.dtype.kind == "f" and (unseen := np.isnan(matrix)).sum() > unseen.trace():
            unseen = np.isnan(matrix := _one_way_is_enough(matrix, unseen))
        links = to_links(matrix.ravel(), diagonal, lambda i: cell(*divmod(i, n)), options)
        links = links.reshape(n, n)
    try:
        relation = store(links, options.storage)
    except Asymmetry:
        relation = store(_symmetrized(matrix, links, items, options, triangles), options.storage)
    if unseen is not None and unseen.sum() > unseen.trace():
        relation = with_gaps(relation, store(~(relation.to_dense() | unseen)), options.storage)
    return _named(relation, items, options)


def from_edges(
    pairs: Array, values: Array | None, items: Sequence[Any], place: Place, options: Options
) -> NamedRelation:
    """Pairs of item numbers, each a link unless its value says that it is not, or is NaN."""
    n, storage = len(items), options.storage
    if values is None:
        if options.unlisted == "unseen":
            raise ValueError(
                "--unlisted unseen needs a value for each pair, or no non-link is seen"
            )
        if options.weighted:
            return from_graph(items, pairs, None, False, options)
        return _named(from_pairs(n, pairs, storage), items, options)
    own, seen = pairs[:, 0] == pairs[:, 1], values == values
    links = to_links(values, own, lambda index: f"the value {place(index)}", options)
    if links.all() and options.unlisted != "unseen":
        return _named(from_pairs(n, pairs, storage), items, options)
    keys = pairs.max(axis=1) * np.int64(n) + pairs.min(axis=1)
    denied = np.isin(keys, keys[seen & ~links]) & links & ~own
    if denied.any() and options.symmetrize is None:
        first, second = pairs[index := int(denied.argmax())]
        error = _disagreement(items[first], items[second])
        raise ValueError(f"the pair {place(index)} is listed again with another value: {error}")
    links &= ~denied | (options.symmetrize == "either")
    relation = from_pairs(n, pairs[links], storage)
    if options.unlisted == "unseen":
        gaps = from_pairs(n, pairs[seen & ~np.isin(keys, keys[links])], storage)
        relation = with_gaps(relation, gaps, storage)
    elif not seen.all():  # the gaps are one block, less the links and the pairs that are NA
        others = from_pairs(n, pairs[links | ~np.isin(keys, keys[seen])]).neighbours()
        gaps = BlockRelation(Blocks(np.zeros(n, np.int32), np.full(1, n, np.int32), *others))
        relation = with_gaps(relation, gaps, storage)
    return _named(relation, items, options)


def from_graph(
    items: Sequence[Any], pairs: Array, weights: list[Any] | None, directed: bool, options: Options
) -> NamedRelation:
    """A graph stands for its matrix of weights, in which an edge with none counts as 1."""
    weighed = weights and any(each is not None for each in weights)
    values = np.array([1 if x is None else x for x in weights or ()]) if weighed else None

    def place(index: int) -> str:
        return f"of the edge ({items[pairs[index, 0]]}, {items[pairs[index, 1]]})"

    if not options.weighted and not directed:
        return from_edges(pairs, values, items, place, options)
    from scipy.sparse import coo_array

    bare, values = values is None, np.ones(len(pairs)) if values is None else values
    links = to_links(values, pairs[:, 0] == pairs[:, 1], lambda i: f"the value {place(i)}", options)
    if not options.weighted:  # parallel links are one link
        values = np.where(values == values, links, np.nan)
    elif values.dtype.kind != "f" or values.dtype == np.float16:
        values = values.astype(float)
    ends = pairs if directed else np.sort(pairs, axis=1)
    matrix = summed(coo_array((values, tuple(ends.T)), shape=(len(items), len(items))))
    if not options.weighted:
        matrix = matrix.sign()
    elif bare and 0 < len(pairs) == matrix.nnz:
        raise ValueError("it has no weights, and no repeated links to count, for a threshold")
    named = from_matrix(matrix, items, options, triangles=not (directed and options.symmetrize))
    if _MIRRORED not in named.notes:
        return named
    notes = [x for x in named.notes if x != _MIRRORED] + ["links count both ways"] * directed
    return replace(named, notes=tuple(notes))
