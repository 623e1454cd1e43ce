import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.optimize import brentq

import unflip
from unflip.thresholds.rates import _Search, fit_root
from unflip.thresholds.readings import Reading
from unflip.thresholds.sizes import search_size

GENIE = {"classes": 2, "method": "genie", "error": "misclassification", "jobs": 1}


def genie_root(n, target):
    def excess(p):
        return unflip.genie_error([n // 2] * 2, p, log=True) - math.log(target)

    return brentq(excess, 1e-4, 0.49)


def test_intervals_hold_the_genies_exact_threshold():
    found = [unflip.threshold("p", 0.01, n=60, seed=seed, **GENIE)[0] for seed in range(20)]
    assert sum(each.low <= genie_root(60, 0.01) <= each.high for each in found) >= 18
    assert all(each.high - each.low <= 0.004 and not each.note for each in found)


def test_a_deep_target_uses_a_rare_estimator(monkeypatch):
    monkeypatch.setattr("unflip.thresholds.rates._SCANNED", 3)
    (found,) = unflip.threshold(
        "p", 1e-15, n=100, sizes=[3, 7], between=(0.007, 0.014), tolerance=1e-3
    )
    assert found.low <= 0.01 <= found.high and found.trials < 10**4  # the rate there is 1.0e-15


def test_it_resumes_and_ignores_the_number_of_jobs(tmp_path):
    search = {"n": [50, 100], "classes": 2, "out": tmp_path / "r.csv"}
    found, cells = unflip.threshold(**search, jobs=2), unflip.load_results(tmp_path / "r.csv")
    assert found == unflip.threshold(**search) == unflip.threshold(n=[50, 100], classes=2, jobs=1)
    assert unflip.load_results(tmp_path / "r.csv") == cells
    assert found[1].value == pytest.approx(0.173, abs=0.004)
    assert unflip.plot(cells, Figure().add_subplot()).get_xlabel().endswith("p")
    legend = unflip.plot(found, Figure().add_subplot()).get_legend().get_texts()
    assert {"bernstein", "exact recovery limit"} < {text.get_text() for text in legend}


def test_a_second_crossing_and_a_target_out_of_reach_are_told():
    assert "not monotone" in unflip.threshold("p", 0.1, n=100, method="thesis")[0].note
    (found,) = unflip.threshold(n=100, between=(0.3, 0.4))
    assert found.value is None and "missed at every value" in found.note
    (found,) = unflip.threshold("n", p=0.4, between=(10, 200))
    assert found.value is None and "still missed" in found.note
    (found,) = unflip.threshold(n=100, tolerance=1e-6, time=0.5)
    assert "stopped before" in found.note and found.low < found.value < found.high


def test_the_size_is_past_the_last_tooth():
    def reading(n):
        excess = (50.5 - n) / 10 + 0.9 * (n % 10 == 7)
        return Reading(n, excess, excess - 0.01, excess + 0.01)

    steps, readings = search_size(10, 1000, 1000, lambda n: 0.5), None
    with pytest.raises(StopIteration) as end:
        while True:
            readings = [reading(probe.place) for probe in steps.send(readings)[0]]
    value, low, high, note = end.value.value
    assert low <= value == 58 <= high and "also met" in note


def test_t_and_a_score_from_the_command_line(cli):
    model = "--n 200 --classes 2 --p-in 0.5 --p-out t --method genie --error overlap --target 0.8"
    status, out, _ = cli(f"threshold --solve t --between 0.1,0.49 {model} --plot a.svg")
    exact = brentq(lambda t: unflip.genie_error([100, 100], p_in=0.5, p_out=t) - 0.1, 0.1, 0.49)
    assert status == 0 and np.isclose(float(out.splitlines()[1].split(",")[2]), exact, atol=0.004)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--solve t --n 50 --p t", "--between"),
        ("--n 50 --p 0.1", "leave it out"),
        ("", "number of items"),
        ("--n 50 --target 2", "below 1"),
        ("--n 50 --between 0.3,0.1", "lower p"),
        ("--n 50 --method pivot --target 1e-20", "no rare estimator"),
        ("--n 5", "too small"),
    ],
)
def test_bad_searches_are_refused(cli, options, cause):
    status, _, message = cli(f"threshold {options}")
    assert status == 2 and cause in message


def test_the_middle_of_the_range_can_be_probed_twice():
    probes = _Search(0.2, 0.4, lambda p: 0.002).probes([0.3, 0.3], 1)
    assert probes[0].place == 0.3 != probes[1].place


def test_a_method_that_goes_wrong_ends_only_its_own_search(cli):
    methods = ["bernstein", {"bad": lambda relation: 1 / 0}]
    with pytest.raises(unflip.MethodError, match="bad went wrong") as caught:
        unflip.threshold(n=40, classes=2, method=methods, jobs=1)
    good, bad = caught.value.rows
    assert [good] == unflip.threshold(n=40, classes=2) and bad.value is None
    status, out, _ = cli("threshold --n 40 --classes 2 --method bernstein,builtins:id")
    assert status == 2 and repr(good.value) in out and "the method went wrong" in out


def test_a_size_is_claimed_only_as_far_as_it_was_tried():
    (found,) = unflip.threshold("n", p=0.0005, classes=2, method="pivot")
    assert found.value is None and "missed at n = " in found.note and "though" in found.note
    (found,) = unflip.threshold("n", p=0.05, classes=2, between=(10, 900))
    assert found.value < 100 and found.tried_to == 900


def test_fiellers_interval_holds_the_root_of_a_noisy_line():
    rng, places, held = np.random.default_rng(0), np.linspace(0.2, 0.4, 6), 0
    for _ in range(2000):
        excess = 10 * (places - 0.3) + rng.normal(0, 0.2, 6)
        readings = [
            Reading(x, y, y - 0.392, y + 0.392) for x, y in zip(places, excess, strict=True)
        ]
        _, low, high = fit_root(readings)
        held += low <= 0.3 <= high
    assert 0.935 < held / 2000 < 0.965
