import functools
import os

import joblib
import numpy as np
import pytest

import unflip
from helpers import numbers

PEERS = ["leiden", "louvain", "spectral", "modularity", "bethe", "leiden-modularity"]


def test_peers_recover_easy_instances_and_time_conversion_apart():
    for row in unflip.sweep(90, 0.05, classes=3, method=PEERS, trials=3, jobs=1):
        assert row.failures == 0 and row.seconds > 0 and row.conversion_seconds > 0


def test_every_method_is_the_same_for_any_jobs_and_storage():
    methods = [*PEERS, "pivot", "likelihood", "genie", "thesis"]
    one = unflip.sweep(60, 0.3, method=methods, trials=60, jobs=1, storage="dense")
    two = unflip.sweep(60, 0.3, method=methods, trials=60, jobs=2, storage="sparse")
    assert numbers(one) == numbers(two) and all(row.failures for row in one)
    assert numbers(one[-1:]) == numbers(unflip.sweep(60, 0.3, method="thesis", trials=60))


def test_a_missing_extra_gets_the_install_command(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r'pip install "\.\[peers\]"'):
        unflip.sweep(20, method="leiden")


def test_own_methods_see_the_sweeps_instances():
    seen = []

    def first_row(relation):
        seen.append(relation)
        return relation.to_dense()[0]

    (row,) = unflip.sweep(30, 0.01, sizes=[1, 2], method=first_row, trials=20, seed=4, jobs=1)
    assert "first_row" in row.method and 0 < row.failures < 20
    for trial, relation in enumerate(seen):
        assert np.array_equal(
            relation, unflip.sample(30, 0.01, sizes=[1, 2], seed=4, trial=trial).relation
        )


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: None, "not a NoneType"),
        (lambda: [0, 1], r"not shape \(2,\)"),
        (lambda: [np.nan] * 30, "none missing"),
        (lambda: [None] * 30, "none missing"),
    ],
)
def test_a_method_that_goes_wrong_loses_no_results(tmp_path, answer, cause):
    bad = unflip.sample(30, trial=7).relation.to_dense()

    def method(relation):
        return answer() if np.array_equal(relation, bad) else np.zeros(30)

    options = {"trials": 50, "out": tmp_path / "r.csv", "isolate": cause == "ZeroDivisionError"}
    with pytest.raises(unflip.MethodError, match=f"mine went wrong in trial 7 .*{cause}") as caught:
        unflip.sweep(30, method=[{"mine": method}, "bernstein"], **options)
    assert [row.trials for row in caught.value.rows] == [7, 50]
    assert unflip.load_results(tmp_path / "r.csv") == caught.value.rows


def test_methods_that_share_a_name_never_share_results(tmp_path):
    def row(item, relation):
        return relation.to_dense()[0] * item

    for right, wrong in (
        (functools.partial(row, 1), functools.partial(row, 0)),
        (lambda relation: row(1, relation), lambda relation: row(0, relation)),
    ):
        cell = {"classes": 2, "trials": 3, "out": tmp_path / "r.csv"}
        assert [
            unflip.sweep(20, 0, method=each, **cell)[0].failures for each in (right, wrong)
        ] == [0, 3]


def test_a_worker_that_dies_is_reported():
    with (
        joblib.parallel_config(backend="loky"),
        pytest.raises(unflip.MethodError, match=r"worker died.*trial 0"),
    ):
        unflip.sweep(20, method=lambda relation: os._exit(1), trials=5, jobs=2)


def test_spectral_takes_a_relation_in_which_all_is_linked():
    assert unflip.recover(np.ones((5, 5)), "spectral", classes=2).flips == 0


@pytest.mark.parametrize("method", ["spectral", "bethe"])
def test_repeated_eigenvalues_are_all_found(method):
    assert unflip.sweep(200, 0.001, classes=20, method=method, trials=60, jobs=1)[0].failures == 0


@pytest.mark.parametrize("method", ["spectral", "bethe"])
def test_a_seed_gives_the_same_digits_each_time(method):
    cell = {"n": 30, "classes": 10, "p_in": "2/n", "p_out": "0.1/n", "trials": 60, "jobs": 1}
    assert len({unflip.sweep(**cell, method=method)[0].pair_error for _ in range(3)}) == 1
