"""One relation gives one answer in every form that Python holds it in."""

import igraph
import networkx
import numpy as np
import pandas
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse

from helpers import seeds
from unflip.files.objects import as_relation
from unflip.files.options import Options


def links(value, **options):
    return as_relation(value, Options(**options)).relation.to_dense()


def graphs(n, rows, columns, weights, directed):
    graph = networkx.MultiDiGraph() if directed else networkx.MultiGraph()
    graph.add_nodes_from(range(n))
    edges = list(zip(rows.tolist(), columns.tolist(), strict=True))
    graph.add_weighted_edges_from((*edge, w) for edge, w in zip(edges, weights, strict=True))
    return [graph, igraph.Graph(n, edges, directed, edge_attrs={"weight": list(weights)})]


def forms(matrix):
    n, names = len(matrix), list("abcdefgh"[: len(matrix)])
    frame, masked = pandas.DataFrame(matrix, names, names), np.ma.array(matrix, mask=np.eye(n))
    found = [matrix, matrix.tolist(), matrix.astype(object), masked, sparse.csr_array(matrix)]
    found += [frame, frame.astype(object), frame.astype("category"), frame.convert_dtypes()]
    found += [pandas.DataFrame(matrix).astype(object), frame.astype({"a": float})]
    found += [networkx.from_numpy_array(matrix, create_using=networkx.DiGraph)]
    return found + graphs(n, *matrix.nonzero(), matrix[matrix.nonzero()].tolist(), True)


@given(
    st.integers(2, 8),
    seeds,
    st.sampled_from([None, 0.7, np.float64(0.7), 0.5, 0.5 + 1e-9, 2]),
    st.sampled_from([None, "either", "both"]),
    st.sampled_from([np.float32, np.float64]),
)
def test_every_form_gives_the_same_links(n, seed, threshold, symmetrize, dtype):
    rng = np.random.default_rng(seed)
    values = rng.choice([0, 1] if threshold is None else [0, 0.25, 0.5, 0.7, 1, 2], (n, n))
    values = values if symmetrize else np.triu(values) + np.triu(values, 1).T
    assume(np.triu(values, 1).any() and np.tril(values, -1).any())
    one_way = values >= (threshold or 1)
    expected = (one_way & one_way.T if symmetrize == "both" else one_way | one_way.T) | (
        np.eye(n) > 0
    )
    candidates = forms(values.astype(dtype))
    if threshold is not None:  # every value as two halves
        rows, columns = np.tile(values.nonzero(), 2)
        halves = values.astype(dtype)[rows, columns] / 2
        candidates += [sparse.coo_array((halves, (rows, columns)), shape=(n, n))]
        candidates += graphs(n, rows, columns, halves, True)
        if symmetrize is None:
            upper = rows < columns
            candidates += graphs(n, rows[upper], columns[upper], halves[upper], False)
    for form in candidates:
        assert np.array_equal(links(form, threshold=threshold, symmetrize=symmetrize), expected)


def test_directions_that_disagree_are_refused_in_every_form():
    for form in forms(np.array([[0, 1, 0], [0, 0, 0], [1, 0, 0]])):
        with pytest.raises(ValueError, match="symmetrize"):
            links(form)
    assert links(networkx.DiGraph([(0, 1)]), symmetrize="both").sum() == 2


@pytest.mark.parametrize("options", [{}, {"threshold": 0.5}, {"symmetrize": "both"}])
def test_a_masked_cell_is_never_read(options):
    masked = np.ma.array(np.ones((3, 3)), mask=np.eye(3)[::-1])
    relation = as_relation(masked, Options(**options)).relation
    assert relation.links == relation.seen.links == 2


def test_edges_without_weights_count_as_one_each():
    graph = networkx.MultiGraph([(0, 1), (1, 0), (1, 2)])
    assert [links(graph, threshold=each).sum() for each in (None, 1, 2, 3)] == [7, 7, 5, 3]


def test_a_list_of_float32_scores_keeps_those_at_the_threshold():
    frame = pandas.DataFrame({"source": ["a"], "target": ["b"], "score": np.float32([0.7])})
    assert links(frame, threshold=0.7).all()


def test_nan_changes_no_other_rule_in_any_form():
    matrix = np.array([[0, 1, 0, 0], [0, 0, np.nan, 0], [0, np.nan, 0, 1], [1, 0, 1, 0]])
    for form in (matrix, sparse.csr_array(matrix), networkx.DiGraph(matrix)):
        relation = as_relation(form, Options(symmetrize="both")).relation
        assert (relation.links, relation.seen.links) == (1, 5)
        with pytest.raises(ValueError, match="symmetrize"):
            links(form)


def test_a_small_frame_with_no_names_is_not_guessed_at():
    with pytest.raises(ValueError, match="name its columns"):
        links(pandas.DataFrame([[0, 1], [1, 2]]))
