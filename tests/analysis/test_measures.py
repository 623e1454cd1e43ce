"""The measures that are kept on request."""

import inspect
import math
import re
from pathlib import Path

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_mutual_info_score

import naive
import unflip
from helpers import numbers, seeds

OURS = ["ami", "precision", "recall", "f1", "classes_found"]
CELL = {"n": 40, "p": 0.2, "classes": 3, "method": ["thesis", "likelihood", "pivot"], "jobs": 1}


def excess(truth, found):
    return len(set(found)) - len(set(truth))


def measured(truth, labels):
    relation = unflip.sample(len(truth), 0, classes=1).relation
    return unflip.recover(relation, lambda relation: labels).errors(truth, OURS)


@given(st.integers(1, 60), st.sampled_from([1, 2, 5, 0]), st.sampled_from([1, 2, 9, 0]), seeds)
def test_ami_is_scikit_learns_and_the_pairs_are_counted(n, true, found, seed):
    """0 classes stands for all singletons."""
    rng = np.random.default_rng(seed)
    truth, labels = (rng.integers(k, size=n) if k else np.arange(n) for k in (true, found))
    labels = np.where(rng.random(n) < 0.5 * (seed % 2), truth, labels)
    ours, theirs = (np.triu(naive.same_class(each), 1) for each in (labels, truth))
    both, figures = (ours & theirs).sum(), measured(truth, labels)
    expected = [1 if (ours == theirs).all() else adjusted_mutual_info_score(truth, labels)]
    expected += [
        x * both / y if y else 1
        for x, y in ((1, ours.sum()), (1, theirs.sum()), (2, ours.sum() + theirs.sum()))
    ]
    assert [figures[name] for name in OURS] == pytest.approx(
        [*expected, len(set(labels))], abs=1e-9
    )


def test_ami_of_many_uneven_classes():
    rng = np.random.default_rng(0)
    truth = np.minimum(rng.zipf(1.5, 20_000), 300)
    labels = np.where(rng.random(truth.size) < 0.4, rng.integers(40, size=truth.size), truth)
    assert measured(truth, labels)["ami"] == pytest.approx(
        adjusted_mutual_info_score(truth, labels), abs=1e-9
    )


def test_results_records_and_replay_agree(tmp_path):
    asked = [*OURS, {"excess": excess}]
    rows = unflip.sweep(**CELL, trials=30, measures=[*asked, "seconds"], records=tmp_path / "t.csv")
    frame = pandas.read_csv(tmp_path / "t.csv")
    for row, bare in zip(rows, unflip.sweep(**CELL, trials=30), strict=True):
        mine = frame[frame.method == row.method]
        assert "ami" not in bare and bare.ari_sums == row.ari_sums
        for name in [*OURS, "excess", "seconds", "ari", "misclassification", "failure_rate"]:
            mean, low, high = row.estimate(name)
            assert low <= mean <= high and mean == pytest.approx(mine[name].mean())
            assert row[f"{name}_sd"] == pytest.approx(mine[name].std(), abs=1e-9)
        assert row.seconds == pytest.approx(mine.seconds.sum(), abs=1e-5)
    for record in frame[frame.trial < 3].itertuples():
        instance = unflip.sample(40, 0.2, classes=3, trial=record.trial)
        errors = unflip.recover(instance, record.method).errors(instance.labels, asked)
        assert errors == pytest.approx({name: getattr(record, name) for name in errors})
    (_, pivot) = unflip.compare(tmp_path / "t.csv", "likelihood", error="excess")
    assert pivot.difference_low < pivot.difference == pytest.approx(rows[2].excess - rows[1].excess)


def test_a_saved_cell_gains_a_measure_and_loses_none(tmp_path, capsys):
    files = {"out": tmp_path / "r.csv", "records": tmp_path / "t.csv"}
    unflip.sweep(**CELL, trials=20, **files)
    unflip.sweep(**CELL, trials=5, measures=["ami", excess], **files)
    assert "gains a measure" in capsys.readouterr().err
    rows = unflip.sweep(**CELL, trials=30, **files)
    fresh = unflip.sweep(**CELL, trials=30, measures=["ami", excess], records=tmp_path / "f.csv")
    assert [row.ami for row in rows] == [row.ami for row in fresh]
    assert rows[2].excess == unflip.sweep(**CELL, trials=20, measures=excess)[2].excess
    assert unflip.load_results(files["out"]) == rows
    assert numbers(unflip.sweep(**CELL, trials=30, measures=excess, **files)) == numbers(fresh)
    assert files["records"].read_text() == (tmp_path / "f.csv").read_text()


def test_an_edited_measure_is_worked_out_again(tmp_path):
    files = {"out": tmp_path / "r.csv", "records": tmp_path / "t.csv"}
    unflip.sweep(20, trials=4, measures={"mine": lambda truth, found: 1}, jobs=1, **files)
    (row,) = unflip.sweep(
        20, trials=6, measures={"mine": lambda truth, found: 2.5}, jobs=2, **files
    )
    assert row.mine == 2.5 and set(pandas.read_csv(files["records"]).mine) == {2.5}
    assert [x for name, x in row.items() if re.fullmatch("mine_x[0-9a-f]+", name)] == [1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"measures": "amy"}, "choose from"),
        ({"measures": {"trials": excess}}, "clashes"),
        ({"measures": {"p": excess}}, "clashes"),
        ({"measures": lambda truth, found: 0}, "give a word"),
        ({"measures": "ami", "estimator": "splitting"}, "only the three errors"),
        ({"measures": {"mine": lambda truth, found: math.nan}}, "trial 0 .* the measure mine"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=cause):
        unflip.sweep(30, trials=2, jobs=1, **options)


def test_thresholds_of_a_score_and_of_a_raw_measure():
    search = {"n": 60, "classes": 3, "method": "pivot", "between": (0.001, 0.2), "tolerance": 0.01}
    for error, target in (("ami", 0.7), ("classes_found", 5)):
        (found,) = unflip.threshold("p", target, error, **search)
        ends = unflip.sweep(
            60,
            [0.8 * found.low, 1.2 * found.high],
            classes=3,
            method="pivot",
            trials=2000,
            measures=error,
        )
        assert (ends[0][error] - target) * (ends[1][error] - target) < 0


def test_from_the_command_line(cli):
    Path("my_measures.py").write_text(inspect.getsource(excess))
    cell = "--n 40 --p 0.1,0.3 --method pivot --trials 9 --out r.csv"
    status, out, said = cli(f"sweep {cell} --measures my_measures:excess --error ami --plot a.svg")
    assert status == 0 and "excess" in out and "±" in out
    assert "mutual information fell from" in said and "failed" not in said
    assert "The misclassification rose" in cli(f"sweep {cell}")[2]
    cli("sample --n 40 --out a.csv")
    assert "ami 1, precision 1" in cli("recover a.csv --truth a.labels.csv")[2]
    assert (
        "mine 0" in cli("recover a.csv --truth a.labels.csv --measures mine=my_measures:excess")[2]
    )


def test_records_gain_what_only_the_results_had(tmp_path):
    out, records = tmp_path / "r.csv", tmp_path / "t.csv"
    unflip.sweep(**CELL, trials=9, out=out, records=records)
    unflip.sweep(**CELL, trials=9, out=out, measures="f1")
    unflip.sweep(**CELL, trials=9, out=out, records=records, measures="f1")
    assert unflip.compare(records, error="f1")[0].trials == 9


def test_a_measure_of_fewer_trials_says_so_and_keeps_its_column(tmp_path):
    unflip.sweep(**CELL, trials=4, out=tmp_path / "r.csv", measures={"effort": excess})
    rows = unflip.sweep(**CELL, trials=6, out=tmp_path / "r.csv")
    assert rows[0].effort_trials == 4 and "in 4 trials" in unflip.table(rows, "effort")
    with pytest.raises(ValueError, match="a measure and a parameter"):
        unflip.sweep(20, method="editing", trials=1, out=tmp_path / "r.csv")
