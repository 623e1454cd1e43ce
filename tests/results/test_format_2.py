"""The files in tests/data were written by unflip 0.2.0."""

import csv
import shutil
from pathlib import Path

import pytest

import unflip

DATA = Path(__file__).parents[1] / "data"
TIMINGS = ("seconds", "conversion_seconds", "format", "check")
KEPT = ("bernstein", "thesis", "genie", "pivot", "editing")


@pytest.fixture
def files(tmp_path):
    out, records = "format-2-short.csv", "format-2-short-records.csv"
    return {
        "out": shutil.copy(DATA / out, tmp_path),
        "records": shutil.copy(DATA / records, tmp_path),
    }


def texts(path):
    with open(path) as file:
        return list(csv.DictReader(file))


def assert_holds(new, old, but=()):
    for ours, theirs in zip(new, old, strict=True):
        for column in theirs.keys() - set(but):
            if ours[column].lstrip("'") != theirs[column].lstrip(
                "'"
            ):  # the last bits of an interval may differ
                assert float(ours[column]) == pytest.approx(float(theirs[column]), rel=1e-9), column


def sweep_all(trials, out, records):
    common = {"seed": 3, "out": out, "jobs": 1}
    plain = common | {"trials": trials, "records": records}
    unflip.sweep(24, "n^-0.75", method=list(KEPT), **plain)
    model = {"p_in": "t/n", "p_out": 0.1, "t": 25, "classes": "n/20", "seen": 0.8}
    unflip.sweep(40, **model, method=["likelihood", "belief"], **plain)
    unflip.sweep(30, 0.2, classes=1, method="pivot", **plain)
    for estimator in ("splitting", "importance"):
        unflip.sweep(
            30,
            0.05,
            sizes=[1, 2],
            estimator=estimator,
            population=100,
            trials=trials // 6,
            **common,
        )


def test_saving_again_keeps_every_column_of_every_row(files):
    unflip.sweep(20, method="leiden(resolution=0.3)", trials=1, **files)
    assert_holds(texts(files["out"])[:-1], texts(DATA / "format-2-short.csv"), ("format", "check"))
    assert_holds(texts(files["records"])[:-1], texts(DATA / "format-2-short-records.csv"))
    rows = unflip.load_results(files["out"])
    assert rows[:-1] == unflip.load_results(DATA / "format-2-short.csv")
    assert (rows[-4].resolution, rows[-4].made_by) == (0.5, "unflip 0.2.0")


def test_they_resume_to_the_digits_of_that_release(files, tmp_path):
    sweep_all(30, **files)
    rows, long = texts(files["out"]), texts(DATA / "format-2-long.csv")
    assert_holds(rows[:5] + rows[7:9], long[:5] + long[7:9], TIMINGS)
    # `likelihood`, `belief` and `importance` have other versions, so their rows stay as they were.
    short = texts(DATA / "format-2-short.csv")
    assert_holds([*rows[5:7], rows[9]], [*short[5:7], short[9]], ("format", "check"))
    assert texts(files["out"])[0]["made_by"] == f"unflip 0.2.0 + unflip {unflip.__version__}"
    sweep_all(30, None, fresh := tmp_path / "fresh.csv")
    ours, new = (
        [x for x in texts(each) if x["method"] in KEPT] for each in (files["records"], fresh)
    )
    assert_holds(ours, new, ["made_by"])


def test_users_methods_and_new_versions_are_kept_and_start_afresh(files, capsys):
    before = unflip.load_results(files["out"])
    methods = ["bethe", {"my_rules:first_row": lambda relation: [0] * relation.n}]
    rows = unflip.sweep(24, "n^-0.75", method=methods, trials=2, seed=3, jobs=1, **files)
    assert unflip.load_results(files["out"]) == before + rows
    assert [row.trials for row in rows] == [2, 2] and "starts afresh" in capsys.readouterr().err


def test_old_records_are_compared_as_they_are():
    rows = unflip.compare(DATA / "format-2-short-records.csv", "leiden")
    assert len(rows) == 7 and all(row.trials == 12 and row.n == 24 for row in rows)


def test_an_altered_row_is_still_refused_and_a_rounded_rate_restored(files):
    out = Path(files["out"])
    text = out.read_text()
    out.write_text(text.replace("0.09222349330836013", "0.0922234933083601"))
    assert unflip.sweep(24, "n^-0.75", trials=1, seed=3, out=out)[0].trials == 12
    out.write_text(text.replace(",plain,12,", ",plain,13,", 1))
    with pytest.raises(ValueError, match="has changed since"):
        unflip.sweep(20, out=out)
