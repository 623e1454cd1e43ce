import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import unflip
from helpers import numbers


def test_help_imports_no_numba():
    command = [sys.executable, "-X", "importtime", "-m", "unflip", "sweep", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "typer" in done.stderr and "numba" not in done.stderr


def test_version(cli):
    assert cli("--version")[:2] == (0, f"unflip {unflip.__version__}\n")


def test_sweep_writes_a_table_a_file_and_a_figure(cli):
    status, out, _ = cli(
        "sweep --n 20:180:3,1e3 --p 1/n,min(0.1,9/n) --trials 50 --out r.csv --plot a.png"
    )
    expected = unflip.sweep([20, 60, 180, 1000], ["1/n", "min(0.1,9/n)"], trials=50)
    assert status == 0 and "< 0.072" in out and Path("a.png").stat().st_size
    assert numbers(unflip.load_results("r.csv")) == numbers(expected)
    assert (
        cli("plot r.csv --out b.svg --error pair_error")[0] == 0
        and "pair error" in Path("b.svg").read_text()
    )


def test_a_pipe_gets_the_csv(cli):
    _, out, err = cli("sweep --trials 2 --estimator plain")
    rows = list(csv.DictReader(out.splitlines()))
    assert {row["method"] for row in rows} == {"bernstein", "thesis"} and rows[-1]["n"] == "1000000"
    assert "failure_rate" in err and "--estimator auto" in err


def test_own_method_from_the_current_folder(cli):
    Path("my_rules.py").write_text("def first_row(relation):\n    return relation.to_dense()[0]\n")
    status, out, _ = cli("sweep --n 20 --p 0 --classes 2 --trials 3 --method my_rules:first_row")
    assert status == 0 and next(csv.DictReader(out.splitlines()))["failures"] == "0"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("sweep --n 20 --p 0.7", "below 1/2"),
        ("sweep --n 20 --p nan", "not nan"),
        ("sweep --n 20 --p 1//", "cannot parse"),
        ("sweep --n twenty", "takes numbers"),
        ("sweep --n 1,000", "without commas"),
        ("sweep --n 20:10:3", "FIRST:LAST:STEPS"),
        ("sweep --n 20 --epsilon 0.05", "too small for bernstein"),
        ("sweep --n 20 --method best", "unknown method"),
        ("sweep --n 20 --method no.such:thing", "cannot load"),
        ("sweep --n 20 --trials 0", "at least 1"),
        ("sweep --n 20 --jobs 0", "at least 1"),
        ("sweep --n 20 --time soon", "duration"),
        ("sweep --n 20 --out missing/r.csv", "no folder"),
        ("sweep --n 20 --out .", "it is a folder"),
        ("sweep --n 20 --plot a.doc", "must end in"),
        ("sweep --n 1e7 --p 0.1", "TiB of memory"),
        ("sweep --n 20 --estimator splitting --method editing", "not for editing"),
        ("sweep --n 20 --p 0.1 --estimator importance --method thesis", "use splitting"),
        ("sweep --n 20 --estimator importance --records a.csv", "no single trials"),
        ("sweep --n 20 --epsilon 1e308", "too large"),
        ("sweep --n 20 --precision 1e200", "too large"),
        ("sweep --n 20 --p 0.1 --p-in 0.9 --p-out 0.1", "not both"),
        ("sweep --n 20 --p-in 0.9", "p_out is missing"),
        ("sweep --n 20 --p-in 0.9 --p-out 0.2 --estimator splitting", "not two rates"),
        ("sweep --n 20 --p-in 0.4 --p-out 0.2", "below 1/2"),
        ("sweep --n 20 --p t/n", "t"),
        ("compare missing.csv", "cannot read"),
        ("plot missing.csv", "cannot read"),
        ("explain --n 1e6", "small instances"),
        ("explain --item 25", "at most 24"),
        ("recover missing.csv", "cannot read"),
        ("recover a.csv --out a.csv", "named twice"),
        ("sample --n 20 --out a.doc", "--format"),
    ],
)
def test_bad_input_exits_with_2_and_the_cause(cli, command, cause):
    status, out, err = cli(command)
    assert (status, out) == (2, "") and cause in err and not list(Path().iterdir())


def test_a_number_of_classes_that_the_data_speak_against_is_told(cli):
    cli("sample --n 300 --p 0.2 --classes 3 --out a.csv")
    one, two, three, six = (cli(f"recover a.csv --classes {k}")[2] for k in (1, 2, 3, 6))
    assert "no class structure" not in one and "may be several" in two
    assert "Only 3 of the 6" in six and "Only" not in three and "several" not in three


def test_errors_say_what_to_do_next(cli):
    cli("sample --n 20 --out a.csv")
    for command, advice in {
        "sweep --p 0.1": "give your own, with --n",
        "recover a.csv --method builtins:len": "builtins:len went wrong: TypeError",
        "recover a.csv --method mine.py:labels": "leave out .py",
        "sample --n 20 --out a.parquet": "one of edges, matrix",
        "explain --seen 0.5": "explain walks through a cut rule",
    }.items():
        status, _, message = cli(command)
        assert status == 2 and advice in message, command
    with pytest.raises(TypeError, match="no parameter called 'trails'"):
        unflip.sweep(30, trails=5)


def test_explain(cli):
    status, out, _ = cli("explain --n 25 --seed 1 --item 3 --plot a.png")
    assert status == 0 and Path("a.png").stat().st_size
    assert all(
        text in out for text in ("Clean scores", "each row sorted", "Cuts of item 3", "winner")
    )
    assert "This trial fails" in cli("explain --n 64 --estimator splitting --population 200")[1]


@pytest.mark.parametrize(
    "target",
    ["a.csv", "a.tsv", "a.txt.gz", "a.mtx", "a.gr", "a.npy", "a.npz", "a.csv --format matrix"],
)
def test_a_sample_comes_back_whole_with_its_unlinked_items(cli, target):
    assert cli(f"sample --n 12 --p 0 --sizes 1,4,6,1 --out {target}")[0] == 0
    name = target.split()[0]
    assert np.array_equal(
        unflip.read(name).relation, unflip.sample(12, 0, sizes=[1, 4, 6, 1]).relation
    )
    status, out, err = cli(f"recover {name} --truth a.labels.csv")
    assert status == 0 and len(out.splitlines()) == 13
    assert "12 items in 4 classes" in err and "misclassification 0, pair_error 0, ari 1," in err


def test_cut_rules_work_on_files(cli):
    cli("sample --n 200 --p 0.05 --out a.mtx")
    err = cli("recover a.mtx --method bernstein --p 0.05 --epsilon 0.3 --truth a.labels.csv")[2]
    assert "misclassification 0," in err


def test_names_stay_text(cli):
    Path("a.csv").write_text("from,to\n=1+1,$x_1$\n007,NA\n-5,@a\n")
    _, out, err = cli("recover a.csv --plot a.svg")
    assert (
        out == "item,class\n'=1+1,0\n$x_1$,0\n007,1\nNA,1\n-5,2\n'@a,2\n" and "--raw-names" in err
    )
    assert ">$x_1$<" in Path("a.svg").read_text()
    assert cli("recover a.csv --raw-names")[1] == out.replace("'", "")
    Path("truth.csv").write_text(out)
    assert "misclassification 0," in cli("recover a.csv --truth truth.csv")[2]


def test_an_error_leaves_the_output_untouched(cli):
    Path("a.csv").write_text("a,b,0.5\n")
    Path("out.csv").write_text("precious")
    assert cli("recover a.csv --out out.csv")[0] == 2 and Path("out.csv").read_text() == "precious"


def test_no_structure_is_said_plainly(cli):
    cli("sample --n 200 --p 0.5 --out a.npy")
    assert "no class structure" in cli("recover a.npy")[2]


def test_standard_input():
    command = [sys.executable, "-m", "unflip", "recover", "-"]
    done = subprocess.run(
        command, input="1 2\n2 3\n1 3\n", capture_output=True, text=True, check=True
    )
    assert done.stdout == "item,class\n1,0\n2,0\n3,0\n"
