"""Inputs and shortcuts that several test files use."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st

import naive
from unflip.analysis.errors import judge
from unflip.relations.inputs import store
from unflip.relations.relation import BlockRelation
from unflip.relations.sparse.blocks import blocks_from_links

item_counts = st.one_of(st.integers(6, 40), st.sampled_from([63, 64, 65, 127, 128, 129]))
flip_rates = st.one_of(st.sampled_from([0.0, 1e-4, 0.02, 1 / 3, 0.499]), st.floats(0, 0.49))
seeds = st.integers(0, 2**32)


@pytest.fixture
def public_data():
    """Public data sets, which are not part of the project."""
    folder = Path(os.environ.get("UNFLIP_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are not here")
    return folder


@st.composite
def matrices(draw, n=item_counts):
    """Noisy partitions, from clean ones to arbitrary symmetric matrices."""
    n, rng = draw(n), np.random.default_rng(draw(seeds))
    labels = rng.integers(draw(st.sampled_from([1, 2, 3, 8, n])), size=n)
    return naive.noisy(rng, labels, draw(st.sampled_from([0, 1 / n, 0.03, 0.1, 0.3, 0.5, 0.9])))


def stored_against(matrix, reference):
    """The matrix as blocks + flips, against this reference partition."""
    return BlockRelation(blocks_from_links(*store(matrix).neighbours(), reference))


def every_storage(matrix, seed=0):
    """Packed; then against a guessed, a singleton, a one-block and a random reference."""
    n, rng = len(matrix), np.random.default_rng(seed)
    references = (None, np.arange(n), np.zeros(n, int), rng.integers(3, size=n))
    return [store(matrix), *(stored_against(matrix, each) for each in references)]


def numbers(rows):
    """Results without their timings."""
    return [
        {k: x for k, x in (row | row.bookkeeping).items() if x is not None and "seconds" not in k}
        for row in rows
    ]


def classes_of(found):
    """A recovery as a set of classes, each a string of its sorted names."""
    names = np.array([str(item) for item in found.items])
    return {"|".join(sorted(names[found.labels == label])) for label in set(found.labels)}


def count_errors(truth, found):
    """The misplaced items and the wrong ordered pairs."""
    (judged,) = judge(truth, found)
    return int(judged["misplaced"]), int(judged["wrong_pairs"])


def blocks(n, classes, degree, ratio):
    """Equal classes with this mean degree, and this ratio of p_out to p_in."""
    p_in = degree * classes / (1 + (classes - 1) * ratio) / n
    return {"n": n, "classes": classes, "p_in": p_in, "p_out": ratio * p_in}
