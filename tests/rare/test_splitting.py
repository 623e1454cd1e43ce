import itertools

import numpy as np
import pytest

import naive
import unflip
from helpers import numbers
from unflip.estimators.splitting.descent import _Descent
from unflip.estimators.splitting.estimator import Splitting
from unflip.estimators.splitting.margins import NOISY
from unflip.jit.team import Team
from unflip.methods.cuts.method import Bernstein
from unflip.models.planted.setting import make_setting


@pytest.mark.parametrize(
    ("method", "epsilon", "p"), [("bernstein", 0.5, 0.001), ("thesis", 0.3, 0.01)]
)
def test_agrees_with_enumerating_every_flip_set(method, epsilon, p):
    truth, noise = naive.same_class(np.arange(6) // 3), np.zeros((2**15, 6, 6), bool)
    noise[:, *np.triu_indices(6, 1)] = list(itertools.product([False, True], repeat=15))
    scores, flips = naive.scores(truth ^ noise ^ noise.mT), noise.sum(axis=(1, 2))
    rows = scores >= naive.thresholds(scores, method, p, epsilon)[..., None]
    exact = (p**flips * (1 - p) ** (15 - flips)) @ (rows != truth).any(axis=(1, 2))
    (row,) = unflip.sweep(
        6, p, epsilon, method, classes=2, estimator="splitting", population=4000, trials=40
    )
    assert row.failure_rate == pytest.approx(exact, rel=0.06) and not row.unreliable


@pytest.mark.parametrize(
    "cell",
    [
        {"n": 40, "sizes": [3, 7]},
        {"n": 40},
        {"n": 70, "method": "thesis"},
        {"n": 60, "p": 0.03, "classes": 2, "epsilon": 0.3},
        {"n": 120, "epsilon": 0.1},
    ],
)
def test_agrees_with_plain_trials(cell):
    (plain,) = unflip.sweep(**cell, trials=300_000, failures=200)
    (split,) = unflip.sweep(**cell, estimator="splitting", trials=10, population=300)
    assert not split.unreliable and split.failure_rate_high < 3 * split.failure_rate_low
    assert (
        split.failure_rate_low < plain.failure_rate_high
        and plain.failure_rate_low < split.failure_rate_high
    )


def test_far_down_it_gives_all_three_errors():
    (row,) = unflip.sweep(100, sizes=[3, 7], estimator="splitting", trials=4, population=500)
    assert -15.5 < row.log10_failure_rate < -14.5 < row.log10_failure_bound
    assert -19.6 < row.log10_misclassification < -18.5  # an independent estimate is -19.07
    assert row.failures is None and row.failure_rate / 9900 <= row.pair_error < row.failure_rate


def test_the_level_is_the_median_and_all_that_tie_with_it_go():
    """Keeping the 55, as nearer a half, would bias the rate upwards at every stage."""
    descent = _Descent(Bernstein(), make_setting(30), 100, 1.0, 0, NOISY, Team())
    descent.population.guides[:] = np.repeat([1e6, 2e6, 3e6], [30, 25, 45])
    descent.descend()
    assert (descent.share, descent.target.ceiling) == (0.3, 2e6)


def test_runs_resume_to_the_same_digits_and_stay_apart_from_plain_trials(tmp_path):
    cell, out = {"n": 40, "estimator": "splitting", "population": 100}, tmp_path / "r.csv"
    plain = unflip.sweep(40, trials=100, out=out)
    unflip.sweep(**cell, trials=3, jobs=2, out=out)
    resumed = unflip.sweep(**cell, trials=8, jobs=2, out=out)
    assert numbers(resumed) == numbers(unflip.sweep(**cell, trials=8, jobs=1))
    assert unflip.load_results(out) == plain + resumed


def test_precision_waits_for_enough_runs():
    assert unflip.sweep(30, estimator="splitting", population=100, precision=5)[0].trials == 12


def test_doubtful_cells_are_marked_and_claim_nothing():
    (row,) = unflip.sweep(30, 0, estimator="splitting", trials=4, population=20)
    assert "died out" in row.unreliable and row.estimate("failure_rate")[1:] == (0, 1)
    assert "disagree" in Splitting().doubt([1e-9, 1e-12, 2e-12, 1e-11])
    assert "fewer than" in Splitting().doubt([1e-9, 1e-9])


@pytest.mark.parametrize("method", ["bernstein", "thesis"])
def test_the_rare_failure_fails_on_the_ordinary_path(method):
    instance = unflip.rare_failure(80, method=method, population=200)
    rows = naive.recover(instance.relation, method, 1 / 80, 0.3)[1]
    assert (rows[0] != naive.same_class(instance.labels)[0]).any()
    assert "This trial fails" in str(unflip.explain(instance, method=method))
