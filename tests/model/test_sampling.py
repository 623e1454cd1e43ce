import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import naive
import unflip
from helpers import item_counts, seeds
from unflip.jit.streams import fill_words, stream_key
from unflip.parameters.formulas import evaluate


def test_streams_are_numpys_sfc64():
    key, words = stream_key("any"), np.empty(1000, np.uint64)
    fill_words(key, 0, 0, words)
    generator = np.random.SFC64()
    generator.state = generator.state | {"state": {"state": np.append(key, np.uint64(1))}}
    assert np.array_equal(words, generator.random_raw(1012)[12:])


def test_classes_are_uniform_and_sizes_a_uniform_composition():
    n, smallest = 14, 3
    seen = Counter(
        tuple(np.bincount(unflip.sample(n, 0, 0.2, trial=i).labels)) for i in range(9000)
    )
    ways = {k: math.comb(n - k * smallest + k - 1, k - 1) for k in (2, 3, 4)}
    assert Counter(map(len, seen)) == ways
    assert min(map(min, seen)) == smallest
    assert stats.chisquare(list(seen.values()), [3000 / ways[len(s)] for s in seen]).pvalue > 1e-3


def test_every_arrangement_of_labels_is_equally_likely():
    seen = Counter(tuple(unflip.sample(5, 0, sizes=[2, 3], trial=i).labels) for i in range(3000))
    assert len(seen) == 10
    assert stats.chisquare(list(seen.values())).pvalue > 1e-3


@pytest.mark.parametrize("p", [0.002, 0.03, 0.04, 0.3, 0.5, 0.97])
def test_pairs_flip_independently_at_rate_p(p):
    n, trials, upper = 70, 600, np.triu_indices(70, 1)
    instances = [unflip.sample(n, p, trial=trial) for trial in range(trials)]
    same = np.array([naive.same_class(each.labels)[upper] for each in instances])
    flips = np.array([each.relation.to_dense()[upper] for each in instances]) ^ same
    for part in (flips[same], flips[~same], flips[:, 0], flips[:, -1]):
        assert stats.binomtest(int(part.sum()), part.size, p).pvalue > 1e-4
    for axis, count in ((0, trials), (1, flips.shape[1])):  # by pair, and by trial
        assert flips.sum(axis).var() / (count * p * (1 - p)) == pytest.approx(1, abs=0.2)


@given(item_counts, st.sampled_from([0, 1e-3, 0.03, 0.2, 0.5, 1]), seeds)
def test_both_storages_hold_the_same_instance(n, p, seed):
    dense, sparse = (unflip.sample(n, p, seed=seed, storage=kind) for kind in ("dense", "sparse"))
    matrix = dense.relation.to_dense()
    assert np.array_equal(dense.labels, sparse.labels)
    assert np.array_equal(matrix, sparse.relation.to_dense())
    assert np.array_equal(matrix, matrix.T) and matrix.diagonal().all()
    for relation in (dense.relation, sparse.relation):
        assert np.array_equal(relation.to_sparse().toarray(), matrix)
        assert 2 * relation.links + n == matrix.sum()
    if p in (0, 1):
        assert naive.flips(matrix, dense.labels) == p * n * (n - 1) // 2


def test_fixed_sizes():
    assert np.bincount(unflip.sample(1001, sizes=[3, 7]).labels).tolist() == [300, 701]
    assert unflip.sample(1001, sizes=[0.3, 0.7], epsilon=0.3).epsilon == 300 / 1001
    assert np.bincount(unflip.sample(23, classes=10).labels).tolist() == [3] * 3 + [2] * 7
    assert (np.diff(unflip.sample(50, shuffle=False).labels) >= 0).all()
    loose, tight = (unflip.sample(90, 0.1, epsilon, sizes=[1, 2]) for epsilon in (0.1, None))
    assert np.array_equal(loose.relation, tight.relation)


def test_the_smallest_class_allows_for_rounding():
    assert (
        min(np.bincount(unflip.sample(100, 0, 0.07, trial=i).labels).min() for i in range(50)) == 7
    )


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("1/n", 0.01),
        ("2*log(n)/n", 2 * math.log(100) / 100),
        ("N^-0.5", 0.1),
        ("min(.2, 30/n)", 0.2),
    ],
)
def test_formulas(formula, value):
    assert unflip.sample(100, formula).p == pytest.approx(value)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"p": 1.5}, "between 0 and 1"),
        ({"p": math.nan}, "not nan"),
        ({"p": "n/2"}, "at n = 100"),
        ({"p": "1/"}, "cannot parse"),
        ({"p": "1/m"}, "cannot parse"),
        ({"p": "__import__('os').getpid()"}, "cannot parse"),
        ({"p": "n.real"}, "cannot parse"),
        ({"p": "1/(n-100)"}, "division by zero"),
        ({"p": "9^9^9^9"}, "range error"),
        ({"epsilon": 0.51}, "two classes"),
        ({"epsilon": 0}, "above 0"),
        ({"epsilon": 0.4, "sizes": [3, 7]}, "smallest class"),
        ({"sizes": [1, 1000]}, "would be empty"),
        ({"sizes": [1, -1]}, "above 0"),
        ({"sizes": [1, 1], "classes": 2}, "not both"),
        ({"n": 10.5}, "whole number"),
        ({"n": 1e12}, "at most"),
        ({"n": 10**8, "p": 0.1}, r"needs about .*iB of memory"),
        ({"seed": -1}, "at least 0"),
        ({"storage": "tape"}, "unknown storage"),
    ],
)
def test_bad_parameters_name_their_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        unflip.sample(**{"n": 100, **arguments})


def test_a_formula_has_the_same_bits_on_every_processor():
    """The C library misses the nearest float for some of these, with or without FMA."""
    for n in range(2, 1000):
        p = Fraction(unflip.sample(n, "n^-0.75", classes=1).p)
        below, above = ((p + Fraction(math.nextafter(p, end))) / 2 for end in (0, 1))
        assert below**4 < Fraction(1, n**3) < above**4
    assert evaluate("log10(n) + log2(8) + exp(0) + log(9, 3)", 1000) == 9
    assert evaluate("log10(n)", 11) == pytest.approx(math.log10(11), rel=1e-15)
