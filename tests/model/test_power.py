"""Class sizes from a power law."""

import numpy as np
import pytest

import unflip
from helpers import numbers


def test_sizes_follow_the_law_and_the_last_is_cut():
    labels = unflip.sample(200_000, p=0, sizes="power(2, 3, 40)").labels
    *sizes, last = np.bincount(labels)
    chances = np.arange(3, 41) ** -2.0
    expected = len(sizes) * chances / chances.sum()
    assert (abs(np.bincount(sizes, minlength=41)[3:] - expected) < 4.5 * np.sqrt(expected)).all()
    assert min(sizes) == 3 and 1 <= last <= 40


@pytest.mark.parametrize(
    "noise", [{"p": 0.05}, {"p_in": 0.8, "p_out": "1/n"}, {"p_in": 0.3, "p_out": 0.1}]
)
@pytest.mark.parametrize("sizes", ["power(1.5, 1, 30)", "power(0, 4, 500)"])
def test_both_storages_and_replay_agree(noise, sizes):
    cell = {"n": 90, "sizes": sizes, **noise}
    grid = cell | {
        "method": ["likelihood", "genie", "thesis(p=0.1, epsilon=0.05)"],
        "trials": 5,
        "jobs": 1,
    }
    rows = unflip.sweep(**grid, storage="dense")
    assert numbers(rows) == numbers(unflip.sweep(**grid, storage="sparse"))
    instances = [unflip.sample(**cell, trial=trial) for trial in range(5)]
    errors = [unflip.recover(x).errors(x.labels)["misclassification"] for x in instances]
    assert np.mean(errors) == pytest.approx(rows[0].misclassification)


def test_no_theory_and_no_rare_estimate_is_claimed(cli):
    (row,) = unflip.sweep(200, 1e-6, sizes="power(1, 60, 100)", estimator="auto", trials=20)
    assert (row.estimator, row.log10_failure_bound) == ("plain", None)
    assert (
        "needs fixed sizes" in cli("sweep --n 200 --sizes power(1,60,100) --estimator splitting")[2]
    )
    assert "write power(" in cli("sweep --n 200 --sizes power(1,60)")[2]
    assert "at least 60" in cli("sweep --n 200 --sizes power(1,60,50)")[2]
    assert (
        cli("sweep --n 99,200 --sizes power(2,1,9),power(1,1,9) --method pivot --plot a.svg")[0]
        == 0
    )
