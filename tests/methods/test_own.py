"""A user's method: what it is told, its seeding, its version and its limits."""

import functools
import importlib
import random
import sys
import time

import numpy as np
import pytest

import unflip
from helpers import numbers

CLEAN = {"n": 20, "p": 0, "classes": 2, "trials": 4}


def first_row(relation):
    return relation.to_dense()[0]


def test_it_is_told_what_it_names_and_keeps_its_defaults():
    told = []

    def method(relation, classes, epsilon, *, p, rng=None):
        told.append((classes, epsilon, p, rng))
        return first_row(relation)

    bound = functools.partial(method, p="mine")
    unflip.sweep(20, 0.1, classes=4, method=[method, bound], trials=1, jobs=1)
    assert set(told) == {(4, 0.25, 0.1, None), (4, 0.25, "mine", None)}
    with pytest.raises(ValueError, match="asks for 'truth'"):
        unflip.sweep(20, method=lambda relation, truth: truth)


@pytest.mark.parametrize(
    "method",
    [
        lambda relation, rng: rng.integers(2, size=relation.n),
        lambda relation: np.random.randint(2, size=relation.n),
        lambda relation: random.choices("ab", k=relation.n),
    ],
)
def test_its_random_numbers_follow_the_seed_and_the_trial(method):
    state = random.getstate()
    one, two = (unflip.sweep(20, 0, classes=2, method=method, trials=30, jobs=j) for j in (1, 2))
    assert numbers(one) == numbers(two) and random.getstate() == state
    assert one[0].misplaced_total < 30 * one[0].misplaced_largest


def test_edited_code_starts_afresh_and_keeps_the_old_row(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(tmp_path)
    out, errors = tmp_path / "r.csv", []
    for body in ("[0] * relation.n", "relation.to_dense()[0]"):
        (tmp_path / "edited.py").write_text(f"def f(relation): return {body}")
        importlib.invalidate_caches()
        sys.modules.pop("edited", None)
        errors.append(unflip.sweep(**CLEAN, method="edited:f", out=out)[0].misclassification)
    assert errors == [row.misclassification for row in unflip.load_results(out)] == [0.5, 0]
    assert "starts afresh" in capsys.readouterr().err


def test_a_wrapper_has_its_own_row(tmp_path):
    @functools.wraps(first_row)
    def wrapper(relation):
        return 0 * first_row(relation)

    cell = CLEAN | {"out": tmp_path / "r.csv", "jobs": 1}
    assert [unflip.sweep(**cell, method=f)[0].failures for f in (first_row, wrapper)] == [0, 4]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_trial_that_never_ends_is_abandoned(monkeypatch, jobs):
    monkeypatch.setattr("unflip.sweeps.phase.GRACE_SECONDS", 0.5)
    monkeypatch.setattr("unflip.sweeps.workers._JOIN_SECONDS", 0.2)
    methods = [{"asleep": lambda relation: time.sleep(600)}, "thesis"]
    with pytest.raises(unflip.MethodError, match=r"asleep .* was abandoned") as caught:
        unflip.sweep(20, method=methods, time=0.2, jobs=jobs)
    assert [row.method for row in caught.value.rows] == ["thesis"]


def test_defaults_are_values_and_odd_text_survives(tmp_path):
    def method(relation, cut=0.7, word="a", seed=0, seen=3):
        return first_row(relation)

    files = {"out": tmp_path / "r.csv", "records": tmp_path / "t.csv", "jobs": 1}
    methods = [method, unflip.vary(method, cut=0.7, word=["a", "b\nc", "007", ""])]
    rows = unflip.sweep(**CLEAN, method=methods, **files)
    assert [(row.cut, row.seen) for row in rows] == [(0.7, 1)] * 4
    assert (
        unflip.sweep(**CLEAN, method=methods, **files) == rows == unflip.load_results(files["out"])
    )
    assert len(unflip.compare(files["records"], unflip.vary(method, word="007"))) == 3


def test_a_fitted_object_keeps_its_name(tmp_path):
    class Fitter:
        def __call__(self, relation):
            self.labels_ = first_row(relation)
            return self.labels_

    cell = CLEAN | {"method": Fitter(), "out": tmp_path / "r.csv", "jobs": 1}
    assert (rows := unflip.sweep(**cell)) == unflip.sweep(**cell) and "Fitter" in rows[0].method
