"""What other libraries write reads back as the object itself does, or is refused for its cause."""

import igraph
import networkx
import numpy as np
import pandas
import pytest
from scipy import io, sparse

import unflip
from unflip.files.objects import as_relation
from unflip.files.options import Options

NAMES = ["José", "R&D", "北", "a<b", "O'Neil", "&amp;", "x", "007", "7", "Ω", "Ann Lee", "n/a"]


def states(named, numbered=None):
    """The items, the links and the unseen pairs, by name."""
    names, cells = numbered or [str(x) for x in named.items], named.relation.to_masked()
    pairs = (np.argwhere(np.triu(x, 1)) for x in (cells.filled(False), np.ma.getmaskarray(cells)))
    return set(names), *({frozenset((names[x], names[y])) for x, y in each} for each in pairs)


def random_graph(rng):
    names = rng.permutation(NAMES)[: rng.integers(5, 12)].tolist()
    graph, weighted = (
        (networkx.DiGraph if rng.random() < 0.5 else networkx.Graph)(),
        rng.random() < 0.5,
    )
    graph.add_nodes_from(names)
    for x, y in [(0, 1), (1, 0), *rng.integers(len(names) - 1, size=(12, 2))]:
        weight = {"weight": [0, 1, 0.25, 2.5][rng.integers(4)]} if weighted else {}
        graph.add_edges_from([(names[x], names[y], weight)] * int(x != y))
    options = {"symmetrize": rng.choice(["either", "both"])} if graph.is_directed() else {}
    return graph, options | ({"threshold": 0.5} if weighted else {})


def by_igraph(kind):
    def write(graph, path):
        copy = igraph.Graph.from_networkx(graph, vertex_attr_hashable="name")
        copy.vs["id" if kind == "pajek" else "label"] = copy.vs["name"]
        copy.write(str(path), kind)

    return write


def listed(graph):
    """Isolated items link to themselves, and a direction that is missing is a 0."""
    rows = [(*ends, weight) for *ends, weight in graph.edges(data="weight", default=1)]
    rows += [(y, x, 0) for x, y in graph.edges if not graph.has_edge(y, x)]
    return pandas.DataFrame(
        rows + [(x, x, 1) for x in graph], columns=["source", "target", "weight"]
    )


def in_parts(graph, path):
    path.mkdir()
    for part in range(2):
        listed(graph)[part::2].to_parquet(path / f"part-{part}.parquet")


def matrix_of(graph):
    return networkx.to_scipy_sparse_array(graph, format="csr")


def saved(save):
    def write(graph, path):
        with open(path, "wb") as file:
            save(file, matrix_of(graph))

    return write


WRITERS = {
    **{f"networkx {x}": getattr(networkx, f"write_{x}") for x in ("gml", "graphml", "pajek")},
    **{f"igraph {x}": by_igraph(x) for x in ("gml", "graphml", "pajek")},
    "csv": lambda graph, path: listed(graph).assign(note=None).to_csv(path),
    "parquet": lambda graph, path: listed(graph).assign(note=np.nan).to_parquet(path),
    "one index": lambda graph, path: listed(graph).set_index("source").to_parquet(path),
    "two indices": lambda graph, path: (
        listed(graph).set_index(["source", "target"]).to_parquet(path)
    ),
    "parts": in_parts,
    "square csv": lambda graph, path: networkx.to_pandas_adjacency(graph).to_csv(path),
    "square parquet": lambda graph, path: networkx.to_pandas_adjacency(graph).to_parquet(path),
    "names in a column": lambda graph, path: (
        networkx.to_pandas_adjacency(graph).reset_index().to_parquet(path, index=False)
    ),
    "numbered mtx": saved(io.mmwrite),
    "numbered npz": saved(sparse.save_npz),
    "numbered npy": saved(lambda file, matrix: np.save(file, matrix.toarray())),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_random_graphs(tmp_path, writer):
    for seed in range(25):
        graph, options = random_graph(np.random.default_rng(seed))
        WRITERS[writer](graph, path := tmp_path / str(seed))
        named = unflip.read(path, **options)
        expected = states(as_relation(graph, Options(**options)))
        assert states(named, list(graph) * ("numbered" in writer)) == expected, seed
        assert "triangle" not in "".join(named.notes) or "numbered" in writer or "square" in writer


@pytest.mark.parametrize("kind", ["gml", "graphml", "pajek"])
def test_a_nan_weight_is_unseen(tmp_path, kind):
    graph = networkx.Graph([("a", "b", {"weight": 1.0}), ("b", "c", {"weight": np.nan})])
    getattr(networkx, f"write_{kind}")(graph, tmp_path / "graph")
    assert states(unflip.read(tmp_path / "graph")) == states(as_relation(graph, Options()))


def test_a_number_is_one_id_in_every_type(tmp_path):
    frame = pandas.DataFrame({"source": [7, 8, 9], "target": ["8", "9", "007"]})
    frame.to_parquet(tmp_path / "text")
    frame.assign(source=[7.0, 8.0, 9.0]).to_parquet(tmp_path / "floats")
    expected = states(as_relation(frame, Options()))
    assert expected[0] == {"7", "8", "9", "007"}
    assert (
        states(unflip.read(tmp_path / "text"))
        == states(unflip.read(tmp_path / "floats"))
        == expected
    )


def test_a_row_that_repeats_a_header_of_numbers_is_a_link(tmp_path):
    (path := tmp_path / "links.csv").write_text("0,1\n2,3\n0,1\n1,2\n")
    assert unflip.read(path, header=True).relation.links == 3


def test_a_threshold_counts_repeated_links(tmp_path):
    (path := tmp_path / "links.csv").write_text("source,target\na,b\nb,c\na,b\n")
    assert unflip.read(path, threshold=2).relation.links == 1
    with pytest.raises(ValueError, match="no weights"):
        unflip.recover(networkx.path_graph(5), threshold=2)


def test_known_classes_in_parquet(tmp_path):
    from unflip.files.labels import read_labels

    frame = pandas.DataFrame({"item": [12345678901.0, 5.0], "class": ["x", "y"]})
    frame.to_parquet(tmp_path / "truth")
    assert read_labels(tmp_path / "truth", ["5", "12345678901"])[0].tolist() == ["y", "x"]


GRAPHML = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{}</graphml>'
GRAPH = '<graph edgedefault="undirected"><edge source="a" target="b" {}/></graph>'
GML = "graph [ node [ id 0 graphics [ x 1 ] ] node [ id 1 ] edge [ source 0 target 1 {} ] ]\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GRAPHML.format(2 * GRAPH.format("")), "several graphs"),
        (GRAPHML.format(GRAPH.format('directed="true"')), "mixed directions"),
        (GRAPHML.format(GRAPH.format(""))[:-5], "not valid GraphML"),
        (2 * GML.format(""), "several graphs"),
        (2 * "*Network a\n*Vertices 2\n*Edges\n1 2\n", "several networks"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", "Git LFS"),
        ("1: 2 3\n2: 1 3\n3: 1 2\n", "adjacency list"),
        ("c a graph, by hand\np edge 3 2\ne 1 2 5\ne 2 3 7\n", "DIMACS with weights"),
        ("c roads\np sp 3 2\nc arcs\na 1 2 5\na 2 3 7\n", "DIMACS with weights"),
        ("p edge 3 1\nn 1 4\ne 1 2\n", "DIMACS with weights"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, text, cause):
    (path := tmp_path / "graph").write_text(text)
    with pytest.raises(ValueError, match=cause):
        unflip.read(path)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (GML.format(""), "ignored"),
        ("c FILE: a, b\nc\np edge 3 1\nc the link\nc\ne 1 2\n", ""),
        ('*Vertices 2\n1 "a"\n2 "b"\n*Edges :1 "x"\n1 2\n*Arcs\n', ""),
        ("source,target\nStar Wars: IV,Star Wars: V\n", ""),
    ],
)
def test_one_link_is_read_and_warnings_are_passed_on(tmp_path, text, said):
    (path := tmp_path / "graph").write_text(text)
    named = unflip.read(path)
    assert named.relation.links == 1 and said in "".join(named.notes)
