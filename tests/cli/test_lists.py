"""Lists of values, and what is said about the settings that they give."""

import io

import pandas
import pytest

import unflip


def swept(cli, options):
    status, out, _ = cli(f"sweep --trials 5 {options}")
    assert status == 0
    return pandas.read_csv(io.StringIO(out))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--sizes 1:1,1:3", ["1:1", "1:3"]),
        ("--sizes 3,7", ["3:7"]),
        ("--sizes 3,7 --sizes 1:1", ["3:7", "1:1"]),
    ],
)
def test_sizes_with_colons_are_a_list(cli, options, expected):
    assert swept(cli, f"--n 40 {options}").sizes.tolist() == expected


def test_sizes_in_python_and_mixed_forms(cli):
    rows = unflip.sweep(40, sizes=[[1, 1], [1, 3]], trials=5)
    assert [row.sizes for row in rows] == ["1:1", "1:3"]
    assert cli("sweep --n 40 --sizes 1:1,3")[0] == 2


def test_an_option_given_twice_adds_up(cli):
    frame = swept(cli, "--n 20 --n 30 --p 0.1 --p 0.2 --method thesis --method pivot")
    assert len(frame[["n", "p", "method"]].drop_duplicates()) == 8
    assert "takes one value" in cli("explain --n 20 --n 30")[2]


def test_a_cell_that_two_formulas_share_is_in_both_curves(tmp_path):
    rows = unflip.sweep([64, 100], [0.1, "n^-0.5"], trials=20, out=tmp_path / "r.csv")
    assert [row.p_formula for row in rows] == ["0.1", "0.1", "n^-0.5", "n^-0.5"]
    assert rows[1].trials == rows[3].trials == 20
    assert len(unflip.load_results(tmp_path / "r.csv")) == 3


def test_classes_that_are_denser_across_are_not_said_to_be_absent(cli):
    model = "--n 100 --classes 2 --p-in 0.05 --p-out 0.5"
    cli(f"sample {model} --out a.csv")
    assert "denser inside" in "".join(cli("recover a.csv")[1:])
    assert "denser inside" in cli(f"sweep {model} --method likelihood --trials 2")[2]
    assert "denser inside" not in cli(f"sweep {model} --method genie --trials 2")[2]


def test_auto_is_suggested_only_where_it_would_measure(cli):
    assert "--estimator auto" in cli("sweep --n 200 --trials 5")[2]
    assert "--estimator auto" not in cli("sweep --n 1e6 --trials 1")[2]


def test_keywords_that_would_be_ignored_are_refused():
    instance = unflip.sample(20)
    with pytest.raises((TypeError, ValueError), match="p"):
        unflip.explain(instance, p=0.4)
    with pytest.raises(TypeError, match="nonsense"):
        unflip.explain(instance, nonsense=1)
    with pytest.raises(ValueError, match="equal classes"):
        unflip.exact_recovery_ratio(1000, None, sizes=[1, 99], p=0.4)
