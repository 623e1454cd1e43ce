"""Records, the measures in them, replay, and paired comparisons."""

import numpy as np
import pandas
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import naive
import unflip
from unflip.analysis.intervals import difference_interval, sign_test
from unflip.analysis.measures import FIGURES, MEASURES
from unflip.methods.table import METHODS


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
        assert errors == pytest.approx({name: getattr(record, name) for name in MEASURES})
    for row in rows:
        mine = frame[frame.method == row.method]
        assert mine.trial.tolist() == [0, 1, 2]
        for name in FIGURES:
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
