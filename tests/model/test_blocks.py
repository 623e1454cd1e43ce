"""The general block model."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unflip
from unflip.jit import portable
from unflip.jit.compiling import kernel
from unflip.jit.streams import stream_key
from unflip.models.block_links import draw_links, draw_weights


@kernel
def portable_values(x, p):
    return portable.log(x), portable.exp(50 * p - 25), portable.log_complement(p)


@given(st.floats(1e-300, 1e300), st.floats(0, 0.999))
def test_portable_functions_are_right_to_a_few_bits(x, p):
    expected = math.log(x), math.exp(50 * p - 25), math.log1p(-p)
    assert portable_values(x, p) == pytest.approx(expected, rel=1e-14, abs=1e-300)


@pytest.mark.parametrize("exponent", [None, 1, 2.5])
def test_each_pair_has_its_own_chance(exponent):
    labels, rates = (
        np.array([0, 1, 0, 2, 1, 0, 1, 0, 0], np.int32),
        np.array([[0.6, 0.1, 0], [0.1, 1, 0.3], [0, 0.3, 0.5]]),
    )
    weights = exponent and draw_weights(stream_key(0), labels, exponent, 10.0)
    each = weights[0] if weights else np.ones(9)
    chances, counts = (
        np.minimum(rates[labels][:, labels] * np.outer(each, each), 1),
        np.zeros((9, 9)),
    )
    for trial in range(4000):
        np.add.at(counts, tuple(draw_links(stream_key(trial), labels, rates, weights).T), 1)
    np.fill_diagonal(chances, 0)
    assert (
        abs((counts + counts.T) / 4000 - chances) <= 4.5 * np.sqrt(chances * (1 - chances) / 4000)
    ).all()


@pytest.mark.parametrize("weights", ["", ", degree_exponent=2.5, degree_ratio=30"])
def test_links_between_each_pair_of_classes_and_the_degrees(weights):
    n, rates = 60_000, np.array([[30, 2, 0.5], [2, 20, 4], [0.5, 4, 10]])
    text = "30/n 2/n 0.5/n; 2/n 20/n 4 / n; 0.5/n 4/n 10/n"
    instance = unflip.sample(n, model=f"blocks(rates='{text}', sizes=1:2:3{weights})")
    (first, second), labels, sizes = (
        instance.relation.pairs(),
        instance.labels,
        np.array([1, 2, 3]) * n // 6,
    )
    assert np.bincount(labels).tolist() == sizes.tolist() and (np.diff(labels) < 0).any()
    counts = np.bincount(3 * labels[first] + labels[second]).reshape(3, 3)
    expected = rates / n * np.outer(sizes, sizes)
    assert (abs(counts + counts.T - expected) < 6 * np.sqrt(expected)).all()

    def moment(k):
        return (30 ** (k - 1.5) - 1) / (k - 1.5)

    degrees, mean = instance.relation.degrees[labels == 2], rates[2] @ sizes / n
    spread = moment(2) * moment(0) / moment(1) ** 2 if weights else 1
    assert np.mean(degrees * (degrees - 1)) == pytest.approx(mean**2 * spread, rel=0.05)


def test_the_digits_are_pinned_and_every_way_to_write_the_rates_agrees():
    forms = ["16/n 2/n; 2/n 8/n", [[0.08, 0.01], [0.01, 0.04]], np.array([[16, 2], [2, 8]]) / 200]
    models = [unflip.vary("blocks", rates=each, degree_exponent=2) for each in forms]
    models.append("blocks(rates=[[0.08,0.01],[0.01,t/n]], t=8, sizes=[1,1], degree_exponent=2)")
    found = {
        int(unflip.sample(200, model=each).relation.degrees @ np.arange(200)) for each in models
    }
    assert found == {134827}


@pytest.mark.parametrize(
    ("inside", "cause"),
    [
        ("rates='0.5 0.1; 0.2 0.5'", "must be symmetric, but row 1 has 0.1"),
        ("rates='80/n 0; 0 0.5'", "between 0 and 1, not 2.0"),
        ("rates='0.5 0.1; 0.1'", "square matrix"),
        ("rates='0.5 x; x 0.5'", "cannot parse"),
        ("rates='0.5 0.1; 0.1 0.5', sizes=1:2:3", "rates has 2 classes"),
        ("rates=0.5, degree_ratio=3", "needs a degree_exponent"),
        ("sizes=1:2", "needs a value of rates"),
        ("rates=0.5, n=1e8", "links|entries|memory"),
    ],
)
def test_refusals(inside, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        unflip.sweep(
            None if "n=" in inside else 40, model=f"blocks({inside})", out=tmp_path / "r.csv"
        )
    assert not list(tmp_path.iterdir())


def test_no_links_at_all():
    (row,) = unflip.sweep(
        20, model="blocks(rates='[[0,0],[0,0]]', sizes=1x2)", method="components", trials=2
    )
    assert row.misclassification == 0.9
