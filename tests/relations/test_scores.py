import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import naive
import unflip
from helpers import every_storage, matrices, seeds
from unflip.jit.team import Team
from unflip.methods.cuts.rows import find_labels, find_thresholds
from unflip.methods.cuts.rules import cut_rule
from unflip.relations.dense import mirror, packed_rows
from unflip.relations.inputs import store
from unflip.relations.kernels import rows_of_bits, rows_of_blocks
from unflip.relations.labels import renumber
from unflip.relations.scoring import dense_scores
from unflip.relations.sparse.blocks import blocks_from_links


@given(matrices(), st.sampled_from([bool, np.int8, np.uint8, np.int64, np.float32, float]))
def test_scores_match_the_oracle_in_every_storage(matrix, dtype):
    expected = naive.scores(matrix)
    for relation in (matrix.astype(dtype), *every_storage(matrix)):
        assert np.array_equal(unflip.scores(relation), expected)


@given(
    matrices(st.integers(1, 70)),
    st.sampled_from(["csr", "csc", "coo", "lil", "dok", "bsr"]),
    st.sampled_from(["auto", "dense", "sparse"]),
    st.sampled_from([sparse.csr_array, sparse.csr_matrix]),
)
def test_sparse_in_gives_sparse_out(matrix, layout, storage, kind):
    given_matrix = kind(matrix.astype(np.int8))
    given_matrix.indices = given_matrix.indices.astype(np.int64)
    given_matrix.indptr = given_matrix.indptr.astype(np.int64)
    result = unflip.scores(given_matrix.asformat(layout), storage=storage)
    assert np.array_equal(result.toarray(), naive.scores(matrix))
    assert result.nnz == np.count_nonzero(naive.scores(matrix))
    assert np.array_equal(given_matrix.toarray(), matrix)


@pytest.mark.parametrize("budget", [0, 600_000, 1 << 29])
@pytest.mark.parametrize("narrow_limit", [0, 1 << 16])
@pytest.mark.parametrize("kernel", ["counted", "summed"])
def test_any_budget_and_score_width_gives_the_same(monkeypatch, budget, narrow_limit, kernel):
    monkeypatch.setattr("unflip.relations.relation.fastest_kernel", lambda *_: (0.01, kernel))
    monkeypatch.setattr(mirror, "SCORE_BUDGET", budget)
    monkeypatch.setattr("unflip.relations.dense.strips._NARROW_LIMIT", narrow_limit)
    monkeypatch.setattr("unflip.jit.team.WORTH_SHARING_SECONDS", 1e-9)
    relation = unflip.sample(1077, 0.3, seed=2).relation
    assert np.array_equal(unflip.scores(relation, jobs=2), naive.scores(relation))
    found = unflip.recover(relation, "bernstein", p=0.3, epsilon=0.3, jobs=3)
    thresholds, _, labels = naive.recover(relation, "bernstein", 0.3, 0.3)
    assert np.array_equal(found.thresholds, thresholds) and np.array_equal(found.labels, labels)


def test_memory_for_scores_stays_within_the_budget():
    n = 500_000
    beside_bits = packed_rows.packed_rows_bytes(n, 1) - n * n / 8
    assert beside_bits < 1.5 * mirror.SCORE_BUDGET


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_small_types_do_not_wrap(dtype, kind):
    relation = kind(np.ones((300, 300), dtype))
    assert unflip.scores(relation)[0, 1] == 298
    assert unflip.recover(relation).sizes.tolist() == [300]


@pytest.mark.parametrize("kind", [np.asarray, sparse.coo_array])
def test_the_diagonal_is_ignored(kind):
    matrix = unflip.sample(20, 0.2).relation.to_dense().astype(float)
    expected = naive.scores(matrix)
    np.fill_diagonal(matrix, [0, 7, np.nan, 1])
    assert np.array_equal(sparse.csr_array(unflip.scores(kind(matrix))).toarray(), expected)


@given(matrices(), st.data(), st.sampled_from([np.asarray, sparse.csr_array]))
def test_one_changed_cell_is_found(matrix, data, kind):
    x, y = sorted(
        data.draw(st.lists(st.integers(0, len(matrix) - 1), min_size=2, max_size=2, unique=True))
    )
    matrix[data.draw(st.sampled_from([(x, y), (y, x)]))] ^= True
    with pytest.raises(ValueError, match=rf"symmetric, and \[{x}, {y}\]"):
        unflip.scores(kind(matrix))


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (np.ones((2, 3)), "square"),
        (np.zeros((0, 0)), "no items"),
        ([[1, 2], [2, 1]], r"\[0, 1\] is 2"),
        ([[1, np.nan], [np.nan, 1]], "all pairs to be seen"),
    ],
)
def test_bad_matrices_name_their_cause(kind, matrix, cause):
    with pytest.raises(ValueError, match=cause):
        unflip.scores(kind(np.array(matrix)))


def rows_of(kernel, matrix, reference, blocks=True):
    relation, sizes = store(matrix), np.bincount(reference).astype(np.int32)
    if kernel in ("counted", "summed"):
        return rows_of_bits(kernel, relation.packed(), reference, sizes, 2, blocks)
    return rows_of_blocks(kernel, blocks_from_links(*relation.neighbours(), reference), 2)


def check_cuts(rows, matrix, names, p, epsilon):
    n = len(matrix)
    rules = np.concatenate([cut_rule(name == "thesis", n, p, epsilon) for name in names])
    thresholds = np.empty((len(names), n), np.int32)
    wrong = find_thresholds(rows, rules, Team(), 0, thresholds)
    for name, ours, pairs in zip(names, thresholds, wrong, strict=True):
        cuts, found, labels = naive.recover(matrix, name, p, epsilon)
        assert np.array_equal(ours, cuts) and pairs == naive.wrong_pairs(rows[0].reference, found)
        assert np.array_equal(renumber(find_labels(rows[0], ours, Team(), 0)), labels)


@pytest.mark.parametrize("kernel", ["summed", "scattered"])
@given(st.one_of(matrices(), matrices(st.sampled_from([257, 513, 1030]))), seeds, st.booleans())
@settings(max_examples=30)
def test_whole_rows_are_exact_for_any_reference(kernel, matrix, seed, blocks):
    n, rng = len(matrix), np.random.default_rng(seed)
    classes = rng.choice([1, 3, n])
    reference = renumber(naive.pivot(matrix) if seed % 2 else rng.integers(classes, size=n))
    rows = rows_of(kernel, matrix, reference, blocks)
    assert np.array_equal(dense_scores(rows, Team(2), 1.0), naive.scores(matrix))
    check_cuts(rows, matrix, ["thesis"], 0.1, 0.3)


@pytest.mark.parametrize("kernel", ["counted", "summed", "listed", "scattered"])
@pytest.mark.parametrize("seed", range(8))
def test_outlines_give_the_thresholds_of_all_levels(kernel, seed):
    """Classes stand well apart, but a few items have many flips, or lie in the wrong block."""
    rng = np.random.default_rng(seed)
    n, p = int(rng.integers(300, 700)), [0.002, 0.006, 0.015, 0.1][seed % 4]
    truth = renumber(rng.choice(4, n, p=[0.45, 0.3, 0.25, 0] if seed < 6 else [0.3, 0.3, 0.3, 0.1]))
    matrix = naive.noisy(rng, truth, p)
    for x in rng.choice(n, 2 * (seed > 3)):
        matrix[x] = matrix[:, x] = matrix[x] ^ (rng.random(n) < 0.03)
    truth[0] = (truth[0] + (seed == 5)) % 3
    rows = rows_of(kernel, matrix, renumber(truth))
    for names in (["bernstein"], ["bernstein", "thesis"]):
        check_cuts(rows, matrix, names, p, 0.2)
