"""Records, the measures in them, replay, and paired comparisons."""

import numpy as np
import pandas
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import naive
import unflip
from unflip.analysis.intervals import difference_interval, sign_test
from unflip.analysis.measures import figure_names
from unflip.methods.base import METHODS


@pytest.fixture
def records(tmp_path):
    return tmp_path / "trials.csv"


def test_every_method_replays_from_its_instance(records):
    cell = {"n": 60, "p": 0.2, "classes": 6, "seed": 5}
    rows = unflip.sweep(**cell, method=list(METHODS), trials=3, records=records, jobs=1)
    frame = pandas.read_csv(records)
    for record in frame.itertuples():
        instance = unflip.sample(**cell, trial=record.trial)
        errors = unflip.recover(instance, record.method).errors(instance.labels)
        assert errors == pytest.approx({name: getattr(record, name) for name in errors})
    for row in rows:
        mine = frame[frame.method == row.method]
        assert mine.trial.tolist() == [0, 1, 2]
        for name in figure_names(always=True):
            value, low, high = row.estimate(name)
            assert low <= value <= high and value == pytest.approx(mine[name].mean())


@pytest.mark.parametrize(
    ("n", "true", "found"),
    [
        (1, 1, 1),
        (9, 1, 1),
        (9, 1, 0),
        (9, 0, 1),
        (9, 0, 0),
        (50, 3, 4),
        (50, 20, 2),
        (10**6, 7, 900),
    ],
)
def test_the_scores_are_scikit_learns(n, true, found):
    """0 classes stands for all singletons."""
    rng = np.random.default_rng(n)
    truth, labels = (rng.integers(k, size=n) if k else np.arange(n) for k in (true, found))
    labels = np.where(rng.random(n) < 0.5 * (n > 9), truth, labels)
    relation = unflip.sample(n, 0, classes=1).relation
    errors = unflip.recover(relation, lambda relation: labels).errors(truth)
    assert errors["ari"] == pytest.approx(adjusted_rand_score(truth, labels), abs=1e-12)
    assert errors["nmi"] == pytest.approx(normalized_mutual_info_score(truth, labels), abs=1e-12)
    rest = n - np.bincount(truth).max()
    expected = pytest.approx(max(1 - naive.misplaced(truth, labels) / rest, 0)) if rest else None
    assert errors["overlap"] == expected


def test_compare_counts_the_same_instances(records):
    unflip.sweep(30, 0.2, method=["likelihood", "pivot", "genie"], trials=200, records=records)
    table = pandas.read_csv(records).pivot(index="trial", columns="method")
    for error, better in (("misclassification", -1), ("ari", 1)):
        for row in unflip.compare(records, "likelihood", error=error):
            gaps = table[error][row.method] - table[error]["likelihood"]
            wins, losses = sum(better * gaps > 0), sum(better * gaps < 0)
            assert (row.wins, row.ties, row.losses) == (wins, 200 - wins - losses, losses)
            assert row.difference_low < row.difference == pytest.approx(gaps.mean())
            assert row.p_value == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


@pytest.mark.parametrize("unequal", [0.02, 0.3, 1])
def test_false_alarms_and_the_differences_coverage(unequal):
    rng, alarms, misses = np.random.default_rng(0), 0, 0
    for _ in range(1500):
        sizes = np.minimum(rng.lognormal(-4, 1, (2, 200)), 1) * (rng.random((2, 200)) < unequal)
        gaps = sizes[0] - sizes[1]
        low, high = difference_interval(gaps)
        alarms += sign_test(sum(gaps < 0), sum(gaps > 0)) < 0.05
        misses += not low <= 0 <= high
    assert alarms < 0.06 * 1500 and misses < 0.06 * 1500


def test_large_differences_that_are_rare_are_covered():
    rng, misses = np.random.default_rng(0), 0
    for _ in range(1000):
        gaps = np.where(rng.random(40) < 0.02, 0.5, rng.choice([-1e-3, 0, 1e-3], 40))
        low, high = difference_interval(gaps)
        misses += not low <= 0.01 <= high
    assert misses < 50


def test_small_differences_leave_as_much_room_as_ties():
    ties = difference_interval(np.zeros(40))
    small = difference_interval(np.repeat([-1e-3, 1e-3, 0], [8, 6, 26]))
    assert small == pytest.approx(ties, abs=1e-3)


def test_compare_pairs_each_setting_with_its_own_baseline(records):
    grid = {"n": 30, "p": [0.05, 0.3], "method": ["pivot", "genie"], "trials": 50}
    means = {
        (row.method, row.p): row.misclassification for row in unflip.sweep(**grid, records=records)
    }
    compared = unflip.compare(records)
    assert [row.p for row in compared] == grid["p"]
    for row in compared:
        assert row.baseline_mean == pytest.approx(means["pivot", row.p])
        assert row.method_mean == pytest.approx(means["genie", row.p])


def test_long_batches_number_every_trial(records):
    (row,) = unflip.sweep(10, 0.01, classes=2, trials=100_000, records=records, jobs=1)
    frame = pandas.read_csv(records)
    assert frame.trial.tolist() == list(range(100_000))
    assert tuple(frame.trial[frame.failure_rate == 1][:10]) == row.failed_trials


@pytest.mark.parametrize("out", [None, "other.csv"])
@pytest.mark.parametrize("stopping", [{"failures": 3}, {"trials": 10}, {"precision": 0.5}])
def test_a_shorter_sweep_drops_no_records(records, out, stopping):
    cell = {"n": 30, "p": 0.15, "classes": 2, "method": ["bernstein", "genie"], "records": records}
    unflip.sweep(**cell, trials=3000, out=records.with_name("first.csv"))
    before = records.read_text().splitlines()
    unflip.sweep(**cell, **stopping, out=out and records.with_name(out))
    after = records.read_text().splitlines()
    assert set(before) <= set(after) and len(set(after)) == len(after)


def test_records_that_a_rerun_contradicts_are_kept(records):
    unflip.sweep(20, trials=50, records=records)
    records.write_text(edited := records.read_text().replace(",1.0\n", ",0.5\n"))
    with pytest.raises(ValueError, match="has other figures"):
        unflip.sweep(20, trials=60, records=records)
    assert records.read_text() == edited
