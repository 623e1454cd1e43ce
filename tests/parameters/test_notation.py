"""NAME(key=value, ...) and `vary`."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import unflip
from helpers import numbers
from unflip.parameters.choices import parse

CELL = {"n": 60, "p": 0.3, "classes": 3, "trials": 6, "jobs": 1}


def read(text):
    """The values that a method of your own gets."""
    got = []

    def method(relation, x):
        got.append(x)
        return [0] * relation.n

    varied = unflip.vary(method, **parse(f"f(x={text})").written)
    unflip.sweep(20, method=varied, trials=1, jobs=1, t=2 if "*t" in text else None)
    return got


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3", [3]),
        ("-1.5e2", [-150.0]),
        ("[fast, true, none]", ["fast", True, None]),
        ("['a,b)', \"2/n\", '007']", ["a,b)", "2/n", "007"]),
        ("[1/4, sqrt(4), 2/n, n*t]", [0.25, 2.0, 0.1, 40]),
        ("0.1..0.3:3", [0.1, 0.2, 0.3]),
        ("[10:1000:3, 7]", [10, 100, 1000, 7]),
        ("[[1,2],[3]]", [[1, 2], [3]]),
        ("__import__('os').getpid()", ["__import__('os').getpid()"]),
    ],
)
def test_values(text, expected):
    got = read(text)
    assert got == expected and list(map(type, got)) == list(map(type, expected))


def test_text_and_vary_agree_and_a_default_is_the_bare_name():
    rows = unflip.sweep(**CELL, method="Leiden( resolution = [0.1, 30/n] )")
    assert [(row.resolution, row.resolution_formula) for row in rows] == [
        (0.1, None),
        (0.5, "30/n"),
    ]
    varied = unflip.sweep(**CELL, method=unflip.vary("leiden", resolution=[0.1, "30/n"]))
    assert numbers(varied) == numbers(rows)
    assert rows[0].ari < rows[1].ari == unflip.sweep(**CELL, method="leiden")[0].ari
    assert "igraph" in rows[0].made_by


def test_the_planted_models_keywords_are_its_parameters():
    rows = unflip.sweep(model="planted(n=40, p=[0.1,2/n], sizes=[1:1,1:3])", trials=9)
    assert numbers(rows) == numbers(
        unflip.sweep(40, [0.1, "2/n"], sizes=[[1, 1], [1, 3]], trials=9)
    )
    assert unflip.sample(40, model="planted(sizes=[1,3])").labels.sum() == 30


def test_a_rule_is_told_its_own_p_and_each_replays():
    rows = unflip.sweep(
        40, 0.1, method="bernstein(p=[0.1,0.02,0.3], epsilon=[0.3,0.2])", trials=200
    )
    (plain,) = unflip.sweep(40, 0.1, trials=200)
    assert [row.method_p for row in (plain, *rows[:3])] == [0.1, 0.1, 0.02, 0.3]
    assert plain.pair_error == rows[0].pair_error and len({row.pair_error for row in rows}) == 6
    assert rows[2].log10_failure_bound is None
    instances = [unflip.sample(40, 0.1, trial=trial) for trial in range(200)]
    method = "bernstein(p=0.3, epsilon=0.2)"
    errors = [unflip.recover(x, method).errors(x.labels)["pair_error"] for x in instances]
    assert np.mean(errors) == pytest.approx(rows[5].pair_error)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("sweep --n 30 --method pivot(effort=2)", "no parameter called 'effort': it has none"),
        ("sweep --n 30 --method leiden(res=2)", "it has resolution"),
        ("sweep --n 30 --method leiden(resolution=0.1,0.2)", "square brackets"),
        ("sweep --n 30 --method leiden(resolution=[])", "empty list"),
        ("sweep --n 30 --method leiden(resolution=1", "write NAME"),
        ("sweep --n 30 --method editing(effort=-1)", "above 0"),
        ("sweep --n 30 --model planted(mu=1)", "it has n, p"),
        ("sweep --n 30 --p 0.1 --model planted(p=0.2)", "p is given twice"),
        ("sweep --n 2..9999:9000 --method editing(effort=1..2:9000)", "limit of 1,000,000"),
        ("sample --n 30 --model planted(p=[0.1,0.2])", "p takes one value"),
        ("recover a.csv --method leiden --effort 2", "no parameter called 'effort'"),
        ("recover a.csv --method editing --p 0.1", "no parameter called 'p'"),
        ("threshold --n 30 --solve resolution --between 0,1", "cannot solve for"),
    ],
)
def test_refusals(cli, command, cause):
    status, _, message = cli(command)
    assert status == 2 and cause in message


def test_from_the_command_line_to_a_figure_and_a_comparison(cli):
    methods = "leiden(resolution=[0.3,0.4,0.5]),likelihood"
    files = "--out r.csv --records t.csv"
    status, out, said = cli(
        f"sweep --n 60 --p 0.3 --classes 3 --trials 9 --method {methods} {files}"
    )
    assert status == 0 and "resolution" in out and "at resolution = 0.3" in said
    ax = unflip.plot("r.csv", Figure().add_subplot(), error="ari")
    assert ax.get_xlabel() == "resolution" and len(ax.get_legend().get_texts()) == 3
    assert [row.resolution for row in unflip.compare("t.csv", "leiden")] == [0.3, 0.4, None]
    assert "leiden(resolution=0.3)" in cli("compare t.csv --baseline likelihood")[2]
    cli("sample --n 40 --out a.csv")
    assert cli("recover a.csv --method editing(effort=0.5)")[0] == 0
