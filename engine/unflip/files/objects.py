"""Graphs and frames from other libraries as relations, without importing those libraries."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from operator import methodcaller
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.files.frames import from_frame, pandas_frame
from unflip.files.graphs import edges_of
from unflip.files.links import from_graph, from_matrix, summed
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
        ("pandas", "DataFrame", lambda x, options: from_frame(pandas_frame(x), options)),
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
