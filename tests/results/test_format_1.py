"""The files in tests/data were written by unflip 0.1.0."""

import csv
import shutil
from pathlib import Path

import pytest

import unflip
from unflip.analysis.measures import ERRORS

DATA = Path(__file__).parents[1] / "data"


def copy(name, folder):
    return shutil.copy(DATA / name, folder)


def assert_rows_are(rows, name):
    with open(DATA / name) as file:
        saved = list(csv.DictReader(file))
    assert len(rows) == len(saved)
    for row, texts in zip(rows, saved, strict=True):
        assert (row.method, row.ari) == (texts["method"], None)
        figures = [error + end for error in ERRORS for end in ("", "_low", "_high")]
        for column in ["n", "p", "trials", "failures", "wrong_pairs_squares", *figures]:
            expected = pytest.approx(float(texts[column]), rel=1e-9) if texts[column] else None
            assert getattr(row, column) == expected, column


@pytest.mark.parametrize("name", ["results-format-1.csv", "format-1-short.csv"])
def test_they_open_whole_and_plot(name, tmp_path):
    assert_rows_are(unflip.load_results(DATA / name), name)
    unflip.plot(DATA / name, out=tmp_path / "a.svg")
    assert "thesis" in (tmp_path / "a.svg").read_text()


def test_rows_resume_to_the_digits_of_that_release(tmp_path):
    common = {"trials": 90, "seed": 3, "out": copy("format-1-short.csv", tmp_path)}
    methods = ["bernstein", "thesis", "genie", "pivot"]
    rows = unflip.sweep(24, ["n^-0.75", 0.3], method=methods, **common)
    rows += unflip.sweep(700, 0.25, sizes=[1, 2, 2], **common)
    assert_rows_are(rows, "format-1-long.csv")
    assert unflip.load_results(common["out"])[:9] == rows


def test_other_versions_are_kept_and_start_afresh(tmp_path, capsys):
    out = copy("format-1-short.csv", tmp_path)
    methods = ["editing", "likelihood", {"my_rules:first_row": lambda relation: [0] * relation.n}]
    before, rows = (
        unflip.load_results(out),
        unflip.sweep(24, 0.3, method=methods, trials=2, seed=3, out=out),
    )
    assert unflip.load_results(out) == before + rows and [row.trials for row in rows] == [2, 2, 2]
    out = copy("results-format-1.csv", tmp_path)
    before = unflip.load_results(out)
    rows = unflip.sweep(40, sizes=[3, 7], estimator="splitting", trials=1, out=out)
    assert unflip.load_results(out) == before + rows and rows[0].trials == 1
    assert capsys.readouterr().err.count("starts afresh") == 2


def test_records_are_refused(tmp_path):
    with pytest.raises(ValueError, match="has records of 0"):
        unflip.sweep(20, out=copy("results-format-1.csv", tmp_path), records=tmp_path / "t.csv")
