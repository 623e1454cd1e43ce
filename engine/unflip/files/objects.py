"""Graphs and frames from other libraries as relations, without importing those libraries."""

import contextlib
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from operator import methodcaller
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.files.columns import choose_columns
from unflip.files.graphs import edges_of
from unflip.files.links import from_edges, from_graph, from_matrix, summed
from unflip.files.matrices import match_columns
from unflip.files.names import named_ends
from unflip.files.options import Options
from unflip.relations.inputs import (
    Asymmetry,
    Incomplete,
    NamedRelation,
    is_instance,
    is_sparse,
    store,
)
from unflip.relations.labels import checked_labels
from unflip.relations.relation import Relation, check_shape


def _from_networkx(graph: Any, options: Options) -> NamedRelation:
    """Its own edge views are slow, so a simple graph's adjacency is walked by built-ins."""
    items, weights, directed = list(graph), None, graph.is_directed()
    number = {node: index for index, node in enumerate(items)}.__getitem__
    neighbours = [linked for _, linked in graph.adjacency()]
    if any(chain.from_iterable(map(methodcaller("values"), neighbours))):  # attributes, or keys
        edges = list(graph.edges(data="weight"))
        pairs = np.array([(number(u), number(v)) for u, v, _ in edges])
        weights = [weight for _, _, weight in edges]
    else:
        firsts = np.fromiter((number(node) for node, _ in graph.adjacency()), np.int32)
        seconds = np.fromiter(map(number, chain.from_iterable(neighbours)), np.int32)
        pairs = np.column_stack([firsts.repeat(list(map(len, neighbours))), seconds])
        pairs = pairs if directed else pairs[pairs[:, 0] < pairs[:, 1]]
    return from_graph(items, pairs, weights, directed, options)


def _from_igraph(graph: Any, options: Options) -> NamedRelation:
    items = graph.vs["name"] if graph.is_named() else list(range(graph.vcount()))
    weights = graph.es["weight"] if graph.is_weighted() else None
    return from_graph(items, edges_of(graph), weights, graph.is_directed(), options)


def _numbers(frame: Any) -> Array:
    """A frame's or a column's values as numbers, whatever type pandas holds them in."""
    if (values := frame.to_numpy()).dtype.kind in "biuf":
        return values
    try:
        return np.where(frame.isna(), np.nan, values).astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the frame's values must be numbers such as 0 and 1: {error}") from None


def _is_matrix(frame: Any, options: Options) -> bool:
    (height, width), names = frame.shape, list(frame.columns)
    if height != width or named_ends(names):
        return False
    if width > 3:
        return True
    try:
        ends = _numbers(frame)[:, :2].astype(float)
    except ValueError:  # the items' names
        return False
    alike = set(map(str, frame.index)) == set(map(str, names))
    if alike and names == list(range(width)) and ends.max() > 1 and not options.weighted:
        raise ValueError(
            "the frame may be a matrix or a list of links: name its columns source and "
            "target, or give its array"
        )
    return alike or bool((ends % 1).any() or ends.max() <= 1)  # else they are items' numbers


def _from_frame(frame: Any, options: Options) -> NamedRelation:
    """A square frame of numbers is a matrix, whose columns go by name. Any other lists links."""
    (height, width), names = frame.shape, list(frame.columns)
    if frame.empty:
        raise ValueError("the frame is empty")
    if _is_matrix(frame, options):
        rows = list(frame.index)
        order = match_columns(rows, names)
        unnamed = rows == list(range(height)) and set(map(str, rows)) != set(map(str, names))
        return from_matrix(_numbers(frame)[:, order], names if unnamed else rows, options)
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


def _plain_array(value: Any) -> Array:
    """With NaN in place of a mask, and with numbers in place of objects."""
    matrix = np.asarray(value)
    if np.ma.is_masked(value):
        matrix = np.where(value.mask, np.float16("nan"), matrix)
    if matrix.dtype == object:
        with contextlib.suppress(TypeError, ValueError):  # then its type is named as the cause
            return matrix.astype(float)
    return matrix


def as_relation(value: Any, options: Options) -> NamedRelation:
    """Anything that `recover` takes."""
    storage = options.storage
    if isinstance(value, NamedRelation):
        return replace(value, relation=store(value.relation, storage))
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
    if not isinstance(value, Relation):
        value = value if is_sparse(value) else _plain_array(value)
        if not (options.weighted or options.symmetrize or options.unlisted):
            try:
                return NamedRelation(relation := store(value, storage), range(relation.n))
            except Asymmetry as error:
                raise ValueError(f"{error}; recover takes symmetrize='either' or 'both'") from None
            except Incomplete:
                pass
        items = range(check_shape(value.shape))
        return from_matrix(summed(value) if is_sparse(value) else value, items, options)
    return NamedRelation(store(value, storage), range(value.n))


def is_by_item(labels: Any) -> bool:
    return isinstance(labels, Mapping) or is_instance(labels, "pandas", "Series")


def labels_of(labels: Any, items: Sequence[Any], giver: str) -> Array:
    """From a list in the items' order, or from a mapping or a pandas series by item."""
    if is_by_item(labels):
        if missing := [item for item in items if item not in labels]:
            raise ValueError(f"{giver} has no class for the item {missing[0]!r}")
        labels = [labels[item] for item in items]
    return checked_labels(labels, len(items), giver)
