"""Files that are easy to misread. Each is read rightly, or refused with its cause."""

import contextlib
import csv
import io
from pathlib import Path

import igraph
import networkx
import numpy as np
import pandas
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import unflip
from helpers import matrices

FOLDER = Path(__file__).parents[1] / "data" / "misreads"
# For each file: its options, its classes (None if it is refused), and what the messages say.
EXPECTED = {
    "letters-a-to-f.csv": ("", "abc def", "an edge list, split at ',', no header: 6 items and 6"),
    "letters-other-order.txt": ("", "abc def", "split at spaces"),
    "first-link-lost.csv": ("", "user_auser_b user_cuser_d user_euser_f", ""),
    "tab-rows-end-in-semicolon.csv": ("", "123 456", "semicolon"),
    "comma-rows-end-in-semicolon.csv": ("", "123 456", "semicolon"),
    "networkx-two-attributes.edgelist": ("", "abc de", "only 'weight'"),
    "networkx-weight.edgelist": ("--threshold 0.5", "abc de", ""),
    "pajek.net": ("", "wx yz", "Pajek"),
    "pajek-with-edge-count.net": ("", "wx yz", ""),
    "graph.gml": ("", "12", "GML"),
    "graph.graphml": ("", "ab", "GraphML"),
    "links.parquet": ("", "abc de", "Parquet"),
    "dimacs.col": ("", "123 456", "DIMACS"),
    "metis.graph": ("", None, "adjacency list"),
    "networkx.adjlist": ("", None, "adjacency list"),
    "names-with-bars.txt": ("", None, "--delimiter"),
    "some-rows-weighted.txt": ("--columns 1,2", "123 456", "columns left out: 3"),
    "no-banner.mtx": ("", None, "--format edges"),
    "evalues.abc": ("--at-most 1e-5", "abc de", ""),
    "two-tables-same-ids.csv": (
        "--columns unique_id_l,unique_id_r,match_probability --threshold 0.5",
        "123",
        "left out: source_dataset_l, source_dataset_r",
    ),
    "matrix-error-cell.csv": ("", "ab cd", "a matrix"),
    "matrix-note-column.csv": ("", None, "the column 'note'"),
    "truth-two-accent-forms.csv": ("", "abc de", "misclassification 0,"),
    "truth-letter-case.csv": ("", "abc de", "'north' and 'North' look alike"),
    "truth-extra-column.csv": ("", "abc de", "misclassification 0,"),
    "range-index.parquet": ("--threshold 0.5", "02 13 4 5", "6 items and 2 links"),
    "columns-0-and-1.parquet": ("", ..., "5 items and 5 links"),
    "float-ids.parquet": ("", ..., "3 items and 3 links"),
    "list-column.parquet": ("--columns source,target", ..., "4 items and 4 links"),
    "nested-group.graphml": ("", None, "nested"),
    "hyperedge.graphml": ("", None, "hyperedges"),
    "two-weight-types.graphml": ("--threshold 0.5", ..., "4 items and 2 links"),
    "weight-as-text.graphml": ("--threshold 0.5", "antbeecat dogeelfox", ""),
    "latin-1.graphml": ("--encoding latin-1", "Joséb", ""),
    "not-graphml.gexf": ("", None, "GEXF"),
    "edges-then-arcs.net": ("--symmetrize both", "antbeecat dogeelfox", "6 links"),
    "two-relations.net": ("", None, "several relations"),
    "two-mode.net": ("", None, "bipartite"),
    "character-references.gml": ("", "é1ü北 ñøΩ", ""),
    "nan-weight.gml": ("", "ab c d", "1 links among 5 seen pairs"),
    "score-called-value.gml": ("--threshold 0.5", None, "no weights"),
    "unsigned.mtx": ("", "12", "2 items and 1 link"),
    "neighbours-after-colon.txt": ("", None, "adjacency list"),
}


def listed_files():
    with open(FOLDER / "expected.csv") as file:
        return [row["file"] for row in csv.DictReader(file)]


@pytest.mark.parametrize("name", listed_files())
def test_each_misread(cli, name):
    options, classes, said = EXPECTED[name]
    before = [str(FOLDER / "truth-links.csv"), "--truth"] * name.startswith("truth")
    status, out, messages = cli(["recover", *before, str(FOLDER / name), *options.split()])
    assert status == (0 if classes else 2) and said in messages
    if isinstance(classes, str):
        frame = pandas.read_csv(io.StringIO(out), dtype=str).sort_values("item")
        assert sorted(frame.groupby("class")["item"].sum()) == classes.split()


def test_the_advice_works():
    assert unflip.read(FOLDER / "names-with-bars.txt", delimiter="space").relation.n == 5
    assert unflip.read(FOLDER / "no-banner.mtx", "edges").relation.links == 6


def pairs_of(names, matrix):
    return {frozenset((str(names[x]), str(names[y]))) for x, y in np.argwhere(np.triu(matrix, 1))}


NAMES = [*"abcdeftynuvij0123", "007", "1.5", "NA", "no", "true", "Ann Lee", "zoë", "total", "x-1"]


@settings(max_examples=1000)
@given(matrices(st.integers(2, 6)), st.permutations(NAMES), st.sampled_from(",;\t |"), st.data())
def test_a_small_relation_is_read_back_exactly_or_refused(tmp_path, matrix, names, mark, data):
    names, n = names[: len(matrix)], len(matrix)
    layout = data.draw(st.sampled_from(["links", "values", "matrix", "header only", "row names"]))
    order, cells = data.draw(st.permutations(range(n))), (1 * matrix).tolist()
    if layout in ("links", "values"):
        listed = np.triu(matrix | (layout == "values"), 1) | np.diag(matrix.sum(axis=1) == 1)
        rows = [[names[x], names[y], cells[x][y]] for x, y in np.argwhere(listed)]
        header = [["source", "target", "same"]] * data.draw(st.booleans())
        rows = [
            row[: 2 + (layout == "values")] for row in header + data.draw(st.permutations(rows))
        ]
        assume(rows[0][:2] not in (["i", "j"], ["u", "v"]))  # those are taken as a header
    elif layout == "matrix":
        corner = data.draw(st.sampled_from(["", "name"]))
        rows = [[corner, *names], *([names[x], *cells[x]] for x in order)]
    else:
        rows = (
            [names, *cells]
            if layout == "header only"
            else [[names[x], *cells[x]] for x in range(n)]
        )
    with open(path := tmp_path / "relation.txt", "w", newline="") as file:
        csv.writer(
            file, delimiter=mark, quoting=csv.QUOTE_ALL * (mark == " " and "" in rows[0])
        ).writerows(rows)
    with contextlib.suppress(ValueError):
        named = unflip.read(path)
        if not any("give --format edges" in note for note in named.notes):  # a tiny 0/1 table
            assert sorted(named.items) == sorted(names) and named.relation.gaps is None
            assert pairs_of(named.items, named.relation) == pairs_of(names, matrix)


@pytest.mark.parametrize("name", ["gml", "graphml", "pajek", "edgelist", "frame", "square"])
def test_files_of_other_libraries(tmp_path, name):
    graph, path = networkx.les_miserables_graph(), tmp_path / "graph"
    if name in ("frame", "square"):
        (networkx.to_pandas_edgelist if name == "frame" else networkx.to_pandas_adjacency)(
            graph
        ).to_parquet(path)
    else:
        getattr(networkx, f"write_{name}")(graph, path)
    named = unflip.read(path, threshold=2)
    heavy = {frozenset(ends) for *ends, weight in graph.edges(data="weight") if weight >= 2}
    assert pairs_of(named.items, named.relation) == heavy and len(named.items) == 77


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    igraph.Graph.Ring(4).write_gml(str(tmp_path / "ring.gml"))
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r'pip install "\.\[graphs\]"'):
        unflip.read(tmp_path / "ring.gml")


@pytest.mark.parametrize(
    ("text", "items"), [("i,j\n1,1\n1,1\n", ["i", "j"]), ("from,to\n0,1\n1,0\n", ["0", "1"])]
)
def test_a_tiny_matrix_may_have_items_called_as_the_ends_of_a_link_are(tmp_path, text, items):
    (path := tmp_path / "relation.csv").write_text(text)
    named = unflip.read(path)
    assert (named.items, named.relation.links) == (items, 1)
