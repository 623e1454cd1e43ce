"""Graphs and frames from other libraries as relations, without importing those libraries."""

import os
import sys
from itertools import chain
from operator import methodcaller
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.files.columns import choose_columns, named_ends
from unflip.files.links import from_edges, from_matrix
from unflip.files.matrices import match_columns
from unflip.files.options import Options
from unflip.relations.inputs import Asymmetry, NamedRelation, is_instance, is_sparse, store
from unflip.relations.relation import Relation


def _from_graph(
    items: list[Any], pairs: Array, weights: list[Any] | None, options: Options
) -> NamedRelation:
    values = np.array([1 if each is None else each for each in weights]) if weights else None

    def place(index: int) -> str:
        return f"of the edge ({items[pairs[index, 0]]}, {items[pairs[index, 1]]})"

    return from_edges(pairs, values, items, place, options)


def _from_networkx(graph: Any, options: Options) -> NamedRelation:
    """Its own edge views are slow, so a simple graph's adjacency is walked by built-ins."""
    items, weights = list(graph), None
    number = {node: index for index, node in enumerate(items)}.__getitem__
    neighbours = [linked for _, linked in graph.adjacency()]
    if any(chain.from_iterable(map(methodcaller("values"), neighbours))):  # attributes
        edges = list(graph.edges(data="weight"))
        pairs = np.array([(number(u), number(v)) for u, v, _ in edges])
        weights = [weight for _, _, weight in edges]
    else:
        firsts = np.fromiter((number(node) for node, _ in graph.adjacency()), np.int32)
        seconds = np.fromiter(map(number, chain.from_iterable(neighbours)), np.int32)
        pairs = np.column_stack([firsts.repeat(list(map(len, neighbours))), seconds])
    return _from_graph(items, pairs, weights, options)


def _from_igraph(graph: Any, options: Options) -> NamedRelation:
    items = graph.vs["name"] if graph.is_named() else list(range(graph.vcount()))
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int32, 2 * graph.ecount())
    weights = graph.es["weight"] if graph.is_weighted() else None
    return _from_graph(items, ends.reshape(-1, 2), weights, options)


def _numbers(frame: Any) -> Any:
    try:
        return frame.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the frame's values must be numbers such as 0 and 1: {error}") from None


def _from_frame(frame: Any, options: Options) -> NamedRelation:
    """A square frame of numbers is a matrix, whose columns go by name. Any other lists links."""
    (height, width), names = frame.shape, list(frame.columns)
    if frame.empty:
        raise ValueError("the frame is empty")
    numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
    is_matrix = height == width and numeric and not named_ends(names)
    if is_matrix and width <= 3 and set(map(str, frame.index)) != set(map(str, names)):
        ends = _numbers(frame.iloc[:, :2])
        is_matrix = bool((ends % 1).any() or ends.max() <= 1)  # else they are items' numbers
    if is_matrix:
        rows = list(frame.index)
        order = match_columns(rows, names)
        unnamed = rows == list(range(height)) and set(map(str, rows)) != set(map(str, names))
        values = frame.to_numpy()
        values = _numbers(frame) if values.dtype == object else values
        return from_matrix(values[:, order], names if unnamed else rows, options)
    if width > 3 and not named_ends(names):
        raise ValueError(
            f"a frame must be a square matrix of numbers or a list of links; "
            f"its shape is {frame.shape}"
        )
    first, second, *value = choose_columns(names, range(width), list(frame.iloc[0]), options)
    alike = frame.dtypes.iloc[first] == frame.dtypes.iloc[second]  # else large numbers would round
    ends = frame.iloc[:, [first, second]].to_numpy(None if alike else object).ravel()
    codes, items = sys.modules["pandas"].factorize(ends)
    if (codes < 0).any():
        raise ValueError(
            f"row {frame.index[codes.argmin() // 2]} of the frame lacks an item's name"
        )
    values = _numbers(frame.iloc[:, value[0]]) if value else None
    pairs = codes.reshape(-1, 2)
    return from_edges(pairs, values, list(items), lambda i: f"in row {frame.index[i]}", options)


def as_relation(
    value: Any, storage: str, threshold: float | None = None, symmetrize: str | None = None
) -> NamedRelation:
    """Anything that `recover` takes."""
    options = Options(threshold=threshold, symmetrize=symmetrize, storage=storage)
    if isinstance(value, NamedRelation):
        return NamedRelation(store(value.relation, storage), value.items, value.notes)
    if isinstance(value, str | os.PathLike):
        raise ValueError("this is a path, not a relation: open it with unflip.read(path)")
    if isinstance(getattr(value, "relation", None), Relation):  # an instance
        value = value.relation
    for module, name, convert in (
        ("networkx", "Graph", _from_networkx),
        ("igraph", "Graph", _from_igraph),
        ("pandas", "DataFrame", _from_frame),
    ):
        if is_instance(value, module, name):
            return convert(value, options)
    if (threshold is not None or symmetrize is not None) and not isinstance(value, Relation):
        matrix = value if is_sparse(value) else np.asarray(value)
        return from_matrix(matrix, range(matrix.shape[0] if matrix.ndim else 0), options)
    try:
        relation = store(value, storage)
    except Asymmetry as error:
        raise ValueError(f"{error}; recover takes symmetrize='either' or 'both'") from None
    return NamedRelation(relation, range(relation.n))
