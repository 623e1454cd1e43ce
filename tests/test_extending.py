"""A model, a method and a measure, each added in one place, work everywhere."""

import numpy as np
import pandas
import pytest
from matplotlib.figure import Figure

import unflip
from helpers import numbers
from unflip.analysis.measures import MEASURES, Measure
from unflip.checks import chance
from unflip.methods.base import METHODS, Found, Method
from unflip.methods.labelling import Pivot
from unflip.models.base import MODELS
from unflip.models.generated import Generated
from unflip.parameters.fields import Parameter


@pytest.fixture
def toys():
    @MODELS.add
    class Bridged(Generated):
        """Two cliques, and some of the links across."""

        name = "bridged"

        leak: float = Parameter(title="share of links across", check=chance).field(0.1)

        def draw(self, key):
            labels = np.arange(self.n) % 2
            across = np.triu(np.random.default_rng(key).random((self.n, self.n)) < self.leak)
            return np.equal.outer(labels, labels) | across | across.T, labels

    @METHODS.add
    class Friends(Method):
        """Item 0's class is those that share enough of its neighbours."""

        name = "friends"

        cut: float = Parameter(title="share of neighbours", check=chance).field(0.7)

        def find(self, converted, context):
            links = converted.to_dense()
            return Found(links[:, links[0]].mean(axis=1) > self.cut)

    MEASURES["kept"] = Measure(
        "kept", "pairs kept", lambda judged, n: 1 - judged["shared_pairs"] / judged["true_pairs"]
    )
    yield
    del MODELS["bridged"], METHODS["friends"], MEASURES["kept"]


GRID = {
    "model": "bridged(leak=0.1..0.5:3)",
    "method": ["friends(cut=[0.6,0.8])", "pivot"],
    "jobs": 1,
}


def test_they_sweep_resume_compare_solve_and_plot(toys, tmp_path):
    files = {"out": tmp_path / "r.csv", "records": tmp_path / "t.csv"}
    unflip.sweep(40, **GRID, trials=10, **files)
    rows = unflip.sweep(40, **GRID, trials=30, **files)
    assert numbers(rows) == numbers(unflip.sweep(40, **GRID, trials=30))
    assert unflip.load_results(files["out"]) == rows
    assert [(row.leak, row.cut) for row in rows[:4]] == [
        (0.1, 0.6),
        (0.1, 0.8),
        (0.1, None),
        (0.3, 0.6),
    ]
    means = pandas.read_csv(files["records"]).groupby(["leak", "cut"]).kept.mean()
    assert means[0.3, 0.8] == pytest.approx(rows[4].kept) and rows[4].kept < 1

    compared = unflip.compare(files["records"], "friends(cut=0.8)", error="kept")
    assert [(row.leak, row.cut) for row in compared[2:4]] == [(0.3, 0.6), (0.3, None)]
    assert compared[2].difference == pytest.approx(rows[3].kept - rows[4].kept)

    search = {"n": 40, "method": "friends", "jobs": 1, "tolerance": 0.02}
    (leak,) = unflip.threshold("leak", 0.9, "kept", model="bridged", between=(0, 0.55), **search)
    (cut,) = unflip.threshold("cut", model="bridged", between=(0.5, 0.99), **search)
    assert not leak.note and not cut.note
    assert 0.3 < leak.value < 0.55 and 0.85 < cut.value < 0.95

    ax = unflip.plot(rows, Figure().add_subplot(), error="kept")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("share of links across", "pairs kept")
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names[:3] == ["friends(cut=0.6)", "friends(cut=0.8)", "pivot"]
    assert unflip.plot(rows, Figure().add_subplot(), x="cut").get_xlabel() == "share of neighbours"
    assert unflip.plot([cut], Figure().add_subplot()).get_ylabel() == "share of neighbours"


def test_a_file_outlives_a_measure_or_a_parameter_that_comes_or_goes(
    request, tmp_path, monkeypatch
):
    files = {"out": tmp_path / "r.csv", "records": tmp_path / "t.csv", "jobs": 1}
    before = unflip.sweep(20, method="pivot", trials=5, **files)
    request.getfixturevalue("toys")
    monkeypatch.setitem(METHODS, "pivot", METHODS["pivot"])

    @METHODS.add
    class Wider(Pivot):
        depth: float = Parameter().field(2.0)

    (row,) = unflip.sweep(20, method="pivot", trials=3, **files)
    assert (row.trials, row.depth, row.kept, row.ari) == (5, 2.0, None, before[0].ari)
    (toy,) = unflip.sweep(20, model="bridged", method="friends", trials=4, **files)
    for table, name in ((MODELS, "bridged"), (METHODS, "friends"), (MEASURES, "kept")):
        monkeypatch.delitem(table, name)
    unflip.sweep(20, method="pivot", trials=8, **files)
    later = unflip.load_results(files["out"])[1]
    assert (later.leak, later.cut, later.kept_sums) == (0.1, 0.7, toy.kept_sums)
    assert pandas.read_csv(files["records"]).kept.count() == 4
    monkeypatch.undo()
