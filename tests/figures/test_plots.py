import math

import numpy as np
import pytest
from matplotlib.figure import Figure

import unflip
from unflip.results.rows import format_log10


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def points(ax, marker):
    drawn = (line.get_xydata() for line in ax.lines if line.get_marker() == marker)
    return [tuple(point) for line in drawn for point in line if np.isfinite(point[1])]


def test_only_estimates_stand_on_the_error_axis():
    rows = unflip.sweep([20, 30, 60], trials=500) + unflip.sweep(200, trials=5)
    rare = unflip.sweep(60, estimator="splitting", trials=6, population=300)
    ax = unflip.plot(rows + rare, ax=Figure().add_subplot())
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert legend(ax)[0] == "bernstein, law n^(-0.15·n)"
    assert legend(ax)[1:3] == ["by splitting", "no failure in this many trials"]
    assert legend(ax)[3].startswith("its law") and legend(ax)[4].startswith("proved bound")
    rates = [row.failure_rate for row in rows[:2] + rare]
    assert ax.lines[0].get_ydata()[:3] == pytest.approx(rates) and not points(ax, "v")
    assert np.isnan(ax.lines[0].get_ydata()[3]) and points(ax, "|") == [(200, 0)]
    assert [text.get_text() for text in ax.texts] == ["5", "trials"]
    assert ax.get_ylim()[0] < rare[0].failure_rate_low


def test_errors_below_the_floats_are_numbers_in_the_file_the_table_and_the_figure(cli):
    command = "sweep --n 40,100 --p 1e-90 --classes 2 --method genie --estimator importance"
    status, table, _ = cli(f"{command} --population 100 --trials 4 --out r.csv")
    exact = unflip.genie_error([50, 50], 1e-90, log=True) / math.log(10)
    row = unflip.load_results("r.csv")[1]
    assert exact < -2000 and row.log10_misclassification == pytest.approx(exact, abs=0.5)
    assert status == 0 and format_log10(row.log10_misclassification) in table
    ax = unflip.plot("r.csv", Figure().add_subplot(), error="misclassification")
    assert ax.lines[0].get_ydata()[1] == row.log10_misclassification > ax.get_ylim()[0]
    assert unflip.plot("r.csv", Figure().add_subplot(), scale="linear").get_yscale() == "linear"


def test_the_limits_stand_where_their_ratios_are_one():
    model = {"classes": 2, "p_in": "6/(1+t)/n", "p_out": "6*t/(1+t)/n"}
    rows = unflip.sweep(1000, t=[0.1, 0.3, 0.5], method="genie", trials=2, **model)
    ax = unflip.plot(rows, Figure().add_subplot(), error="overlap")
    assert ax.get_xlabel() == "t" and "Kesten-Stigum limit" in legend(ax)
    assert ax.lines[-1].get_xdata()[0] == pytest.approx(2 - 3**0.5, abs=2e-3)


@pytest.mark.parametrize("n", [20, 100, 40_000, [1000, 40_000]])
@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")]
)
def test_one_point_all_zeros_and_vanishing_bounds(tmp_path, n, suffix, start):
    rows = unflip.sweep(n, trials=20)
    low, high = unflip.plot(rows, out=tmp_path / f"a.{suffix}").get_ylim()
    assert (tmp_path / f"a.{suffix}").read_bytes().startswith(start)
    assert 1e-8 < low < rows[0].failure_rate_high < high


def test_against_p_and_as_a_heat_map():
    rows = unflip.sweep([101, 200], [0.02, 0.2, 0.35], sizes=[3, 7], trials=20)
    ax = unflip.plot(rows, Figure().add_subplot(), error="misclassification")
    assert legend(ax)[:2] == ["n = 101", "n = 200"] and "critical p" in legend(ax)
    ax = unflip.plot(rows, Figure().add_subplot(), heatmap=True)
    assert "critical p = 0.300" in legend(ax)
    assert ax.collections[1].get_array()[2].tolist() == [1, 1]


def test_a_curve_stays_whole_when_rounding_changes_epsilon():
    rows = unflip.sweep([20, 31, 47], epsilon=[0.15, 0.3], sizes=[3, 7], trials=5)
    assert len(unflip.summarize(rows)) == 2


def test_a_cell_that_two_formulas_share_is_on_both_curves():
    lines = unflip.summarize(unflip.sweep([10, 30], ["1/n", 0.1], trials=100))
    assert len(lines) == 2 and all("at n = 10 " in line for line in lines)


def test_users_text_is_drawn_as_typed(tmp_path):
    rows = unflip.sweep(20, method={"_$x_1$": lambda relation: np.zeros(20)}, trials=2)
    unflip.plot(rows, title=r"$\bad{$", out=tmp_path / "a.svg")
    assert ">_$x_1$<" in (svg := (tmp_path / "a.svg").read_text()) and r"$\bad{$" in svg


def test_findings_say_only_what_the_data_support():
    (line,) = unflip.summarize(unflip.sweep([20, 30, 200], trials=2000))
    assert (
        "fell from" in line and "No trial failed at n = 200" in line and "at most 1.2e-07" in line
    )
    (line,) = unflip.summarize(unflip.sweep([20, 21], trials=10))
    assert "fell" not in line and "proved" not in line
    (line,) = unflip.summarize(unflip.sweep([100, 200], 0.35, sizes=[3, 7], trials=5))
    assert "past the critical value, 0.300" in line
    assert [format_log10(x, up=True) for x in (-5000, math.log10(0.01234), -math.inf)] == [
        "1.0e-5000",
        "0.013",
        "0",
    ]


@pytest.mark.parametrize("method", ["bernstein", "thesis"])
def test_the_walk_through_marks_the_cut_that_recover_used(method):
    (row,) = unflip.sweep(25, method=method, trials=100)
    for trial in range(row.failed_trials[-1] + 1):
        working = unflip.explain(25, method=method, trial=trial)
        threshold = working.sorted_scores[working.item, working.winner - 1]
        assert threshold == working.found.thresholds[working.item]
        assert ("This trial fails" in str(working)) == (trial in row.failed_trials)
    assert str(working).count("<- winner") == 1


@pytest.mark.parametrize("n", [[20, 21], [21, 20]])
def test_rates_whose_intervals_overlap_neither_rise_nor_fall(n):
    rows = unflip.sweep(20, [0.05, 0.051], trials=30, seed=n[0])
    assert rows[0].failure_rate != rows[1].failure_rate
    assert "do not tell apart" in unflip.summarize(rows)[0]


def test_the_sawtooth_is_explained():
    (line,) = unflip.summarize(unflip.sweep([50, 51, 52], method="thesis", trials=20_000))
    assert "dips at n = 51" in line
