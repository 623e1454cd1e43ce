"""GML, GraphML and Pajek files, through igraph."""

import tempfile
import warnings
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.checks import require_extra
from unflip.files.links import from_graph
from unflip.files.options import Options
from unflip.relations.inputs import NamedRelation

_TITLES = {"gml": "GML", "graphml": "GraphML", "pajek": "Pajek"}


def edges_of(graph: Any) -> Array:
    """The two ends of each edge of an igraph graph."""
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int32, 2 * graph.ecount())
    return ends.reshape(-1, 2)


def read_graph(text: str, kind: str, options: Options) -> NamedRelation:
    require_extra(_TITLES[kind], "igraph", "graphs")
    import igraph

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        (path := Path(folder, "graph")).write_text(text, "utf-8")
        try:
            graph = igraph.Graph.Read(str(path), kind)
        except igraph.InternalError as error:
            cause = str(error).partition(": ")[2]
            raise ValueError(f"it is not valid {_TITLES[kind]}: {cause}") from None
    items = [str(x + 1) for x in range(graph.vcount())]
    for key in ("id", "label", "name"):  # the last that tells all items apart
        names = graph.vs[key] if key in graph.vs.attributes() else []
        names = [f"{x:.17g}" if isinstance(x, float) else str(x) for x in names]
        items = names if len(set(names) - {"", "nan"}) == len(items) else items
    options.layout = [_TITLES[kind]]
    if others := sorted(set(graph.es.attributes()) - {"weight", "id"}):
        options.notes.append(f"attributes of links left out: {', '.join(others)}")
    weights = [x if x == x else 1 for x in graph.es["weight"]] if graph.is_weighted() else None
    pairs = edges_of(graph)
    return from_graph(items, pairs, weights, graph.is_directed(), options)
