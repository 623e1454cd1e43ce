"""GML, GraphML and Pajek files, through igraph. What it would leave out is mended or refused."""

import html
import re
import tempfile
import warnings
from itertools import chain
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from unflip.arrays import Array
from unflip.checks import require_extra
from unflip.files.links import from_graph
from unflip.files.options import Options
from unflip.relations.inputs import NamedRelation

_TITLES = {"gml": "GML", "graphml": "GraphML", "pajek": "Pajek"}
_NAN_WEIGHT = re.compile(r"(?im)(\bweight|^[ \t]*\d+[ \t]+\d+)[ \t]+[+-]?nan\b")
_UNSEEN = -1.25e300  # stands for NaN, which igraph also gives for a weight that is missing


def edges_of(graph: Any) -> Array:
    """The two ends of each edge of an igraph graph."""
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int32, 2 * graph.ecount())
    return ends.reshape(-1, 2)


def _refuse(causes: dict[str, Any]) -> None:
    for cause in filter(causes.get, causes):
        raise ValueError(f"it {cause}, which cannot be read: save it as a list of links")


def _graphml(text: str) -> list[str]:
    """NetworkX writes a key for each type that a weight has. They become one, of numbers."""
    root = ElementTree.fromstring(text.lstrip())
    kind, graphs = root.tag.rpartition("}")[2], root.findall("{*}graph")
    usual = {graph.get("edgedefault", "directed") == "directed" for graph in graphs}
    own = {x.attrib["directed"] in ("true", "1") for x in root.iterfind("*/{*}edge[@directed]")}
    causes = {
        f"is {kind.upper()} and not GraphML": kind != "graphml",
        "has several graphs": len(graphs) > 1,
        "has nested graphs, such as groups": root.findall("{*}graph/*/{*}graph"),
        "has hyperedges": root.findall("*/{*}hyperedge"),
        "has edges of mixed directions": own - usual,
    }
    _refuse(causes)
    keys = [x for x in root.iterfind("{*}key[@attr.name='weight']") if x.get("for") != "node"]
    for key in keys:
        key.set("attr.type", "double")
    for key in keys[1:]:
        root.remove(key)
    ids, mended = (
        {key.get("id") for key in keys},
        bool(keys[1:]) or '"string"' in text or "nan" in text.lower(),
    )
    if not (keys and mended):
        return [re.sub(r"\A\s*<\?xml.*?\?>", "", text)]  # it is UTF-8 by now
    for data in (x for x in root.iterfind("*/{*}edge/{*}data") if x.get("key") in ids):
        data.set("key", keys[0].attrib["id"])
        data.text = re.sub("(?i)nan", str(_UNSEEN), data.text or "")
    return [ElementTree.tostring(root, "unicode")]


def _gml(text: str) -> list[str]:
    """igraph decodes only the five entities of XML."""
    bare = re.sub(r'"[^"]*"|(?m:^#.*)', "", text)
    _refuse({"has several graphs": len(re.findall(r"(?:^|\])\s*graph\s*\[", bare, re.M)) > 1})
    plain = re.compile(r"&#?\w+;")
    return [plain.sub(lambda x: html.escape(html.unescape(x[0])).replace("&#x27;", "'"), text)]


def _pajek(text: str) -> list[str]:
    """igraph gives all links the direction of the last section, so each is read by itself."""
    head, *sections = re.split(r"(?im)^(?=[ \t]*\*(?:edges|arcs|matrix))", text)
    marks = "\n".join(re.findall(r"\n[ \t]*\*(.*)", f"\n{text}")).lower()
    causes = {
        "has several networks": len(re.findall(r"(?m)^vertices", marks)) > 1,
        "has several relations": len(set(re.findall(r"(?m)^\w+ +:(\d+)", marks))) > 1,
        "is bipartite, with two modes": re.search(r"(?m)^vertices +\d+ +[1-9]", marks),
    }
    _refuse(causes)
    return [head + re.sub(r"\A(\s*\*\w+).*", r"\1", each, count=1) for each in sections] or [head]


def _load(text: str, kind: str, notes: list[str]) -> Any:
    import igraph

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        (path := Path(folder, "graph")).write_text(text, "utf-8")
        try:
            graph = igraph.Graph.Read(str(path), kind)
        except igraph.InternalError as error:
            raise SyntaxError(str(error).partition(": ")[2]) from None
    notes += dict.fromkeys(str(each.message).partition(" Location:")[0] for each in said)
    return graph


def read_graph(text: str, kind: str, options: Options) -> NamedRelation:
    require_extra(_TITLES[kind], "igraph", "graphs")
    try:
        if kind != "graphml" and "nan" in text.lower():  # the pattern is slower than igraph
            text = _NAN_WEIGHT.sub(rf"\1 {_UNSEEN}", text)
        parts = {"gml": _gml, "graphml": _graphml, "pajek": _pajek}[kind](text)
        graphs = [_load(part, kind, options.notes) for part in parts]
    except SyntaxError as error:
        raise ValueError(f"it is not valid {_TITLES[kind]}: {error}") from None
    nodes, items = graphs[0].vs, [str(x + 1) for x in range(graphs[0].vcount())]
    for key in ("id", "label", "name"):  # the last that tells all items apart
        names = nodes[key] if key in nodes.attributes() else []
        names = [f"{x:.17g}" if isinstance(x, float) else str(x) for x in names]
        if (kind, key) == ("graphml", "id"):  # libxml2 leaves this one entity in attributes
            names = [x.replace("&#38;", "&") for x in names]
        items = names if len(set(names) - {"", "nan"}) == len(items) else items
    options.layout = [_TITLES[kind]]
    if others := sorted({x for graph in graphs for x in graph.es.attributes()} - {"weight", "id"}):
        options.notes.append(f"attributes of links left out: {', '.join(others)}")
    directed, pairs, weights = any(x.is_directed() and x.ecount() for x in graphs), [], list[Any]()
    for graph in graphs:
        ways = (1, -1) if directed and not graph.is_directed() else (1,)
        pairs += [edges_of(graph)[:, ::way] for way in ways]
        weights += (graph.es["weight"] if graph.is_weighted() else [None] * graph.ecount()) * len(
            ways
        )
    weights = [np.nan if x == _UNSEEN else x if x == x else None for x in weights]
    return from_graph(items, np.vstack(pairs), weights, directed, options)
