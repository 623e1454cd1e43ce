import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import unflip
from helpers import numbers, seeds
from unflip.methods.base import METHODS
from unflip.methods.cuts.method import CutRule

rates = st.one_of(st.sampled_from([0, 1e-7, 0.01, 0.5, 0.99, 1]), st.floats(0, 1))


def link_counts(instance):
    """(links, pairs) inside classes, and across."""
    first, second = instance.relation.pairs()
    sizes = np.bincount(instance.labels).astype(int)
    inner, inside = sum(instance.labels[first] == instance.labels[second]), sizes @ (sizes - 1) // 2
    return (inner, inside), (first.size - inner, math.comb(instance.n, 2) - inside)


@pytest.mark.parametrize(
    ("n", "p_in", "p_out"),
    [
        *((300_000, 1e-7, 1e-6), (300_000, 3e-6, 1e-7), (2000, 0.02, 0.001), (2000, 0.001, 0.02)),
        *((700, 0.6, 0.2), (700, 0.2, 0.6), (700, 0.49, 0.01), (700, 0.999, 0.01)),
        *((700, 1, 0.3), (700, 0.3, 1), (700, 0, 0.01), (700, 0.01, 0), (700, 1, 1)),
    ],
)
def test_link_rates(n, p_in, p_out):
    instance = unflip.sample(n, p_in=p_in, p_out=p_out, sizes=[1, 2, 4])
    for (links, pairs), rate in zip(link_counts(instance), (p_in, p_out), strict=True):
        assert abs(links - rate * pairs) <= 4 * math.sqrt(pairs * rate * (1 - rate))


@pytest.mark.parametrize(("p_in", "p_out"), [(0.04, 0.01), (0.97, 0.01), (0.7, 0.1)])
def test_every_pair_has_its_own_rate(p_in, p_out):
    model = {"p_in": p_in, "p_out": p_out, "sizes": [1, 2], "shuffle": False}
    links = sum(1 * unflip.sample(12, **model, trial=i).relation.to_dense() for i in range(3000))
    labels, upper = np.arange(12) >= 4, np.triu_indices(12, 1)
    rate = np.where(np.equal.outer(labels, labels), p_in, p_out)[upper]
    squares = (links[upper] - 3000 * rate) ** 2 / (3000 * rate * (1 - rate))
    assert 1e-3 < stats.chi2.sf(squares.sum(), 66) < 1 - 1e-3


@given(st.integers(7, 140), rates, rates, st.sampled_from([None, 1, 3, 7]), seeds)
def test_the_storages_agree(n, p_in, p_out, classes, seed):
    model = {"p_in": p_in, "p_out": p_out, "classes": classes, "seed": seed}
    dense, sparse = (unflip.sample(n, **model, storage=each) for each in ("dense", "sparse"))
    assert np.array_equal(dense.relation, sparse.relation)


def test_every_method_gives_the_same_in_both_storages():
    for model in ({"p_in": 0.6, "p_out": 0.15}, {"p_in": 0.3, "p_out": 0.05}):
        names = [
            name
            for name, each in METHODS.items()
            if not isinstance(each, CutRule) or model["p_in"] > 0.5
        ]
        cell = {"n": 40, "classes": 2, "method": names, "trials": 2, "jobs": 1, **model}
        dense, sparse = (unflip.sweep(**cell, storage=each) for each in ("dense", "sparse"))
        assert numbers(dense) == numbers(sparse)
        assert all(row.p is row.log10_failure_bound is None for row in dense)


def test_one_rate_written_as_two_and_t_change_no_instance():
    models = {"p": 0.1}, {"p_in": 0.9, "p_out": 0.1}, {"p": "t/2", "t": 0.2}
    first, *others = (unflip.sample(50, **model).relation for model in models)
    assert all(np.array_equal(first, other) for other in others)


def test_lists_and_formulas_cross(cli):
    line = "--n 100 --classes 2,sqrt(n) --t 0.1..0.3:3 --p-in 0.9 --p-out t --method pivot"
    assert cli(f"sweep {line} --trials 1 --out r.csv")[0] == 0
    points = [(row.classes, row.t, row.p_out) for row in unflip.load_results("r.csv")]
    assert points == [(k, t, t) for k in (2, 10) for t in (0.1, 0.2, 0.3)]


@pytest.mark.parametrize(("p_in", "p_out"), [(0.5, 0.2), (0.15, 0.02), (0.2, 0.6)])
def test_the_genie_meets_its_exact_error(p_in, p_out):
    model = {"p_in": p_in, "p_out": p_out}
    (row,) = unflip.sweep(90, sizes=[2, 3, 4], method="genie", trials=2000, jobs=1, **model)
    assert row.misclassification == pytest.approx(unflip.genie_error([20, 30, 40], **model), 0.08)


def test_the_limits_have_their_published_forms():
    n, log = 10**8, {"p_in": "9*log(n)/n", "p_out": "log(n)/n"}
    assert unflip.signal_to_noise(n, 2, p_in=5 / n, p_out=1 / n) == pytest.approx(16 / 12)
    assert unflip.exact_recovery_ratio(n, 2, **log) == pytest.approx(2, 1e-5)
    assert unflip.least_misclassification(n, 2, **log) == pytest.approx(n**-2.0, 1e-3, 0)


def test_a_rule_with_its_own_p_scores_mostly_empty_classes_rightly():
    cell, method = {"n": 60, "p_in": 0.4, "p_out": 0.02, "classes": 2}, "thesis(p=0.2)"
    instance = unflip.sample(**cell)
    expected = unflip.recover(instance, method).errors(instance.labels)["pair_error"]
    for storage in ("dense", "sparse"):
        assert (
            unflip.sweep(**cell, method=method, trials=1, storage=storage)[0].pair_error == expected
        )
