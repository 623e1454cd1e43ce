import itertools
import math

import numpy as np
import pytest

import naive
import unflip
from helpers import numbers
from unflip.estimators.importance.estimator import Importance
from unflip.estimators.importance.tilting import Tilting
from unflip.estimators.runs import make_run
from unflip.jit.team import Team
from unflip.methods.cuts.method import Bernstein
from unflip.models.planted.setting import make_setting


def importance(*arguments, **options):
    return unflip.sweep(*arguments, estimator="importance", **options)[0]


def enumerated(labels, p, epsilon, most):
    """The three errors of bernstein, over every set of up to `most` flips."""
    n, truth = len(labels), naive.same_class(labels)
    pairs, total = list(itertools.combinations(range(n), 2)), np.zeros(3)
    for count in range(most + 1):
        for flips in itertools.combinations(pairs, count):
            relation = truth.copy()
            for x, y in flips:
                relation[x, y] = relation[y, x] = not truth[x, y]
            _, rows, found = naive.recover(relation, "bernstein", p, epsilon)
            wrong = naive.wrong_pairs(labels, rows)
            errors = naive.misplaced(labels, found) / n, wrong / n / (n - 1), wrong > 0
            total += np.multiply(errors, p**count * (1 - p) ** (len(pairs) - count))
    return total


def test_it_converges_to_enumeration_with_fixed_sizes():
    orders = [np.isin(range(6), (0, *two)) * 1 for two in itertools.combinations(range(1, 6), 2)]
    exact = np.mean([enumerated(labels, 0.002, 0.5, 2) for labels in orders], axis=0)
    row = importance(6, 0.002, classes=2, population=20_000)
    assert (row.misclassification, row.pair_error, row.failure_rate) == pytest.approx(exact, 0.02)


def test_it_converges_to_enumeration_with_random_partitions():
    chances = {(3, 6): 1 / 4, (4, 5): 1 / 4, (3, 3, 3): 1 / 2}
    exact = sum(
        chance * enumerated(np.repeat(range(len(sizes)), sizes), 5e-4, 1 / 3, 2)
        for sizes, chance in chances.items()
    )
    row = importance(9, 5e-4, 1 / 3, population=20_000)
    assert (row.pair_error, row.failure_rate) == pytest.approx(exact[1:], 0.02)


@pytest.mark.parametrize(
    ("n", "misclassification", "failure_rate"), [(100, -19.07, -15.05), (200, None, -42.62)]
)
def test_it_agrees_with_an_independent_implementation(n, misclassification, failure_rate):
    row = importance(n, sizes=[3, 7], trials=4)
    assert row.log10_failure_rate == pytest.approx(failure_rate, abs=0.15) and not row.unreliable
    assert not misclassification or abs(row.log10_misclassification - misclassification) < 0.2


@pytest.mark.parametrize("model", [{"p": 0.03}, {"p": 0.02, "sizes": [4, 5, 6]}], ids=str)
def test_the_laws_points_spare_most_of_the_search(monkeypatch, model):
    def run():
        tilting = Tilting(Bernstein(), make_setting(300, **model), "sparse", 0, Team())
        modes = tilting.find_modes()
        return tilting._drawn, tilting.estimate(modes, 1000)

    draws, logs = run()
    monkeypatch.setattr("unflip.estimators.importance.cheapest._DEEP", -math.inf)
    searched_draws, searched_logs = run()
    assert logs == pytest.approx(searched_logs, abs=0.8) and 1.5 * draws < searched_draws


@pytest.mark.parametrize(
    "rates",
    [
        {"p": 0.3},
        {"p_in": 0.6, "p_out": 0.2},
        {"p_in": 0.2, "p_out": 0.01},
        {"p_in": 0.3, "p_out": 0.8},
    ],
    ids=str,
)
def test_it_agrees_with_the_genies_exact_error(rates):
    row = importance(300, sizes=[1, 2], method="genie", population=400, trials=2, jobs=1, **rates)
    exact = unflip.genie_error([100, 200], **rates, log=True) / math.log(10)
    assert exact < -6 and row.log10_misclassification == pytest.approx(exact, abs=0.15)


def test_runs_resume_to_the_same_digits_in_either_storage(tmp_path):
    cell = {"n": 50, "population": 100, "out": tmp_path / "r.csv"}
    importance(**cell, trials=2, storage="dense")
    resumed = importance(**cell, trials=4, storage="dense", jobs=2)
    whole = importance(50, population=100, trials=4, storage="sparse", jobs=1)
    assert numbers([resumed]) == numbers([whole])


def test_what_may_have_been_missed_is_marked():
    assert "missed" in Importance().doubt([1, 1.1, 0.9, 1, 1e-9, 1e-7, 1e-9, 1.2])
    row = importance(20, 0.01, classes=2, method="pivot", population=50, trials=4, jobs=1)
    assert "whole instance" in row.caveat and "whole instance" in unflip.summarize([row])[0]


def test_auto_turns_to_a_rare_estimator_where_trials_see_too_little(tmp_path):
    grid = {"n": [20, 60], "method": ["bernstein", "thesis", "pivot"], "p": "0.5/n"}
    rows = unflip.sweep(**grid, estimator="auto", trials=200, population=200, out=tmp_path / "r")
    assert [row.estimator for row in rows] == ["plain"] * 3 + ["importance", "importance", "plain"]
    assert 0 < rows[3].misclassification < 1e-9 and len(unflip.load_results(tmp_path / "r")) == 8


def test_auto_goes_on_for_the_others_when_a_method_goes_wrong():
    methods = ["bernstein", {"bad": lambda relation: 1 / 0}]
    with pytest.raises(unflip.MethodError) as caught:
        unflip.sweep(60, method=methods, estimator="auto", trials=50, population=200, jobs=1)
    assert [row.estimator for row in caught.value.rows] == ["importance"]


def test_classes_of_one_item_get_no_false_estimate():
    cell = {"n": 100, "p": 1e-6, "sizes": [1, 1, 1, 97], "method": "genie"}
    with pytest.raises(ValueError, match="at least two items"):
        unflip.sweep(**cell, estimator="importance")
    (row,) = unflip.sweep(**cell, estimator="auto", trials=100)
    assert row.estimator == "plain" and row.failure_rate_high > 3e-12


def test_auto_marks_an_estimate_that_its_plain_trials_contradict(monkeypatch, tmp_path, capsys):
    def far_too_low(self, method, setting, work, team):
        return make_run([1e-6 * (1 + work.first / 100)] * 3), ""

    monkeypatch.setattr(Importance, "run_once", far_too_low)
    (row,) = unflip.sweep(40, estimator="auto", trials=2000, jobs=1, out=tmp_path / "r.csv")
    assert row.estimator == "plain" and row.failures > 0
    assert "contradict" in unflip.load_results(tmp_path / "r.csv")[1].unreliable
    assert "contradict" in capsys.readouterr().err
