import numpy as np
import pytest
from scipy import sparse

import unflip
from helpers import count_errors


def test_ten_million_items_are_recovered_and_never_made_dense():
    n = 10**7
    instance = unflip.sample(n, seed=1)
    found = unflip.recover(instance.relation, "bernstein", p=1 / n, epsilon=0.3)
    assert count_errors(instance.labels, found.labels) == (0, 0)
    assert abs(found.thresholds - found.sizes[found.labels]).max() < 40
    assert instance.relation.links > 2**32
    for too_large in (found.to_dense, instance.relation.to_dense, instance.relation.to_sparse):
        with pytest.raises(ValueError, match=r"needs about [\d,.]+ [TP]iB"):
            too_large()
    with pytest.raises(ValueError, match="10,000,000 × 10,000,000"):
        unflip.scores(instance.relation)


def test_totals_past_64_bits_are_exact():
    n = 10**7
    (row,) = unflip.sweep(
        n, 0, sizes=[3, 7], method={"one": lambda r: np.zeros(r.n, int)}, trials=2, jobs=1
    )
    wrong = 2 * (3 * n // 10) * (7 * n // 10)
    assert (row.wrong_pairs_total, row.wrong_pairs_squares) == (2 * wrong, 2 * wrong**2)
    assert row.misclassification == 0.3


def test_a_large_sparse_matrix_stays_sparse():
    instance = unflip.sample(200_000, 1e-7, classes=10_000)
    matrix = instance.relation.to_sparse()
    links = matrix - sparse.eye_array(instance.n, dtype=np.int32)
    assert (unflip.scores(matrix) != links @ links).nnz == 0
    found = unflip.recover(matrix, "bernstein", p=instance.p, epsilon=instance.epsilon)
    assert count_errors(instance.labels, found.labels) == (0, 0)


def test_scores_of_a_huge_star_are_refused_at_once():
    n = 10**6
    star = sparse.coo_array((np.ones(n - 1), (np.zeros(n - 1), np.arange(1, n))), shape=(n, n))
    with pytest.raises(ValueError, match="needs about"):
        unflip.scores(star + star.T)
