"""Figures and tables of benchmarks."""

import io
from pathlib import Path

import numpy as np
import pandas
import pytest
from matplotlib.figure import Figure

import unflip

GRID = {
    "n": 60,
    "p": [0.1, 0.2, 0.3],
    "classes": 3,
    "trials": 10,
    "jobs": 1,
    "measures": ["ami", "seconds"],
}


@pytest.fixture(scope="module")
def rows():
    return unflip.sweep(**GRID, method=["likelihood", "pivot", "leiden(resolution=[0.3,0.5])"])


def draw(rows, **options):
    ax = unflip.plot(rows, Figure().add_subplot(), **options)
    return ax, [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_score_has_a_band_of_one_deviation_and_says_so(rows):
    pivot = [row for row in rows if row.method == "pivot"]
    ax, legend = draw(pivot, error="ami")
    band = ax.collections[0].get_paths()[0].vertices
    row = pivot[0]
    assert {*band[band[:, 0] == 0.1, 1]} == {row.ami - row.ami_sd, row.ami + row.ami_sd}
    assert "standard" in legend[1]
    ax, legend = draw(pivot, error="ami", bars="interval")
    assert ax.collections[0].get_segments()[0][:, 1].tolist() == [row.ami_low, row.ami_high]
    assert "95%" in legend[1] and not draw(pivot, error="ami", bars="none")[0].collections


def test_accuracy_against_time_and_time_against_a_parameter(rows):
    times = [row.estimate("seconds")[0] for row in rows if row.method == "likelihood"]
    ax, _ = draw(rows, error="ami", x="seconds")
    assert ax.lines[0].get_xdata().tolist() == times and ax.get_xlabel() == "seconds for a trial"
    assert draw(rows, error="seconds")[0].lines[0].get_ydata().tolist() == times


def test_no_two_curves_look_alike_and_titles_stay_short():
    sizes = list(range(1, 60))
    many = unflip.sweep(
        1770,
        [0.01, 0.02],
        sizes=sizes,
        method=unflip.vary(lambda relation, k: np.arange(1770) % k, k=range(2, 62)),
        trials=1,
        jobs=1,
    )
    ax, legend = draw(many, error="ari", x="p")
    looks = {(x.get_color(), x.get_marker(), str(x._unscaled_dash_pattern)) for x in ax.lines}
    assert len(looks) == len(legend) == 60 and len(ax.get_title()) < 100


def test_nothing_is_empty():
    clean = unflip.sweep([100, 200], 0.01, classes=2, method=["genie", "likelihood"], trials=10)
    ax, legend = draw(clean, error="misclassification")
    low, high = ax.get_ylim()
    assert any(low < y < high for x in ax.lines if x.get_marker() == "v" for y in x.get_ydata())
    assert "genie, exact" not in legend and "95% upper bound" in legend
    _, legend = draw(clean + unflip.sweep([100, 200], 0.01, classes=2, method="pivot", trials=10))
    assert legend[0] == "genie (no error seen)"


def test_words_can_be_an_axis():
    rows = unflip.sweep(40, 0.1, sizes=[[1, 1], [1, 3]], method="pivot", trials=5)
    ax, legend = draw(rows, error="ari", x="sizes")
    assert [x.get_text() for x in ax.get_xticklabels()] == ["1:1", "1:3"] and legend[0] == "pivot"


def test_a_bare_method_does_not_join_the_curve_of_its_variants():
    rows = unflip.sweep(
        40, 0.1, classes=3, method=["likelihood(classes=[1,2,4])", "likelihood"], trials=5
    )
    ax, legend = draw(rows, error="ari", theory=False)
    assert ax.lines[0].get_ydata().tolist() == [row.ari for row in rows[:3]]
    assert legend[:2] == ["likelihood", "likelihood (no method_classes)"]


def test_a_table_has_methods_across_and_the_best_in_bold(rows):
    header, _, *lines = (
        x.strip("|").split("|") for x in unflip.table(rows, "ami").splitlines()[:5]
    )
    assert [x.strip() for x in header] == [
        "p",
        "likelihood",
        "pivot",
        "leiden(resolution=0.3)",
        "leiden(resolution=0.5)",
    ]
    best = max(rows[8:], key=lambda row: row.ami)
    assert f"**{best.ami:.3f}** ± {best.ami_sd:.3f}" in lines[2][1 + rows[8:].index(best)]
    assert (
        "**"
        not in lines[2][2] + unflip.table(rows, "misclassification").splitlines()[4].split("|")[3]
    )
    frame = pandas.read_csv(io.StringIO(unflip.table(rows, "ami", format="csv")))
    assert frame["pivot sd"].tolist() == pytest.approx([row.ami_sd for row in rows[1::4]])


def test_users_text_is_escaped(cli):
    name = r"=a_b & *c* | \input{x} 5%"
    unflip.sweep(
        20,
        method=[{name: lambda r: [0] * 20}, "pivot"],
        trials=3,
        jobs=1,
        out="r.csv",
        records="t.csv",
    )
    for command in ("table r.csv", "compare t.csv --baseline pivot"):
        assert not any(cli(f"{command} --out a.{kind}")[0] for kind in ("tex", "md", "csv"))
        assert r"=a\_b \& *c* | \textbackslash{}input\{x\} 5\%" in Path("a.tex").read_text()
        assert r"=a_b \& \*c\* \| \\input{x} 5%" in Path("a.md").read_text()
        assert f"'{name}" in Path("a.csv").read_text()
    assert "must end in" in cli("table r.csv --out a.txt")[2]
    assert "--measures ami" in cli("table r.csv --error ami")[2]


def test_frames_serve_as_well_as_rows(rows, tmp_path):
    frame = pandas.DataFrame(rows)
    assert unflip.table(frame, "ami") == unflip.table(rows, "ami")
    assert draw(frame, error="misclassification")[1] == draw(rows, error="misclassification")[1]
    some = frame[frame.p > 0.1].replace({"method": {"leiden": "CPM"}})
    assert draw(some, error="ami", x="p")[1][2:4] == ["CPM(resolution=0.3)", "CPM(resolution=0.5)"]
    files = {"out": tmp_path / "r.csv", "records": tmp_path / "t.csv"}
    saved = unflip.sweep([30, 40], "3/n", method=["bernstein", "thesis(p=0.2)"], trials=9, **files)
    assert unflip.summarize(pandas.read_csv(files["out"])) == unflip.summarize(saved)
    records = pandas.read_csv(files["records"], float_precision="round_trip")
    assert unflip.compare(records) == unflip.compare(files["records"])
    with pytest.raises(ValueError, match="lacks the column"):
        unflip.table(frame[["method", "ami"]])


def test_joined_frames_of_records_keep_their_parameters(tmp_path):
    paths, cell = (
        [tmp_path / "a.csv", tmp_path / "b.csv"],
        {"method": ["pivot", "components"], "trials": 3},
    )
    unflip.sweep(30, **cell, records=paths[0])
    unflip.sweep(30, model="blocks(rates=[0.1,0.2])", **cell, records=paths[1])
    compared = unflip.compare(pandas.concat(map(pandas.read_csv, paths)))
    assert [row.rates for row in compared] == [None, "0.1", "0.2"]
