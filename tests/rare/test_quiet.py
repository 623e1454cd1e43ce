"""Importance sampling for `thesis`."""

import itertools
import math

import numpy as np
import pytest

import naive
import unflip
from unflip.estimators.importance.quiet import Quiet
from unflip.jit.team import Team
from unflip.methods.cuts.method import Thesis
from unflip.models.planted.setting import make_setting
from unflip.sweeps.auto import rare_estimator


def importance(n, p="1/n", **options):
    return unflip.sweep(n, p, method="thesis", estimator="importance", jobs=1, **options)[0]


def test_it_converges_to_enumeration():
    labels, p, pairs = np.array([0, 0, 1, 1, 1]), 0.15, np.triu_indices(5, 1)
    exact = np.zeros(2)
    for flips in itertools.product((False, True), repeat=10):
        noise = np.zeros((5, 5), bool)
        noise[pairs] = flips
        rows = naive.recover(naive.same_class(labels) ^ noise ^ noise.T, "thesis", p, 0.4)[1]
        wrong = naive.wrong_pairs(labels, rows)
        exact += np.array([wrong / 20, wrong > 0]) * p ** sum(flips) * (1 - p) ** (10 - sum(flips))
    row = importance(5, p, sizes=[2, 3], population=8000)
    assert (row.pair_error, row.failure_rate) == pytest.approx(exact, rel=0.02)


@pytest.mark.parametrize(
    ("model", "least"), [({"n": 20, "epsilon": 0.3}, 0), ({"n": 18, "sizes": [1, 5]}, 2)], ids=str
)
def test_quiet_draws_weigh_what_plain_draws_find(model, least):
    """With classes that are quiet in several ways, and with paths and cycles of missed links."""
    run = Quiet(Thesis(), make_setting(**model), 0, Team())
    run.ways = run.ways._make(each[run.ways.missed >= least] for each in run.ways)
    run.leaves_out = lambda: not run.count_ways()
    assert run.estimate_quiet(2000)[2] == pytest.approx(run.estimate_plainly(40_000)[2], abs=0.15)


@pytest.mark.parametrize("model", [{"n": 80}, {"n": 41}], ids=str)
def test_it_agrees_with_plain_trials(model):
    rare = importance(**model, population=800)
    (plain,) = unflip.sweep(**model, method="thesis", trials=200_000)
    assert rare.failure_rate == pytest.approx(plain.failure_rate, rel=0.2)
    assert rare.misclassification == pytest.approx(plain.misclassification, rel=0.4)


@pytest.mark.parametrize("n", [1000, 200_000])
def test_a_quiet_class_has_its_exact_chance(n):
    m, p = 3 * n // 10, 1 / n
    exact = (m * (m - 1) / 2 + (n - m) * (m - 1)) * math.log1p(-p)
    exact += (n - m) * math.log1p((m - 1) * p)
    row = importance(n, sizes=[3, 7], trials=4, population=500)
    assert row.log10_failure_rate == pytest.approx(exact / math.log(10), abs=0.05)


def test_auto_takes_it_only_where_np_is_at_most_one():
    chosen = (rare_estimator(Thesis(), make_setting(60, p)).name for p in ("1/n", "1.5/n"))
    assert list(chosen) == ["importance", "splitting"]
