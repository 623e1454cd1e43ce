"""Digits that a version stands for. If one changes, raise that version as well."""

import pytest

import unflip
from unflip.estimators.table import ESTIMATORS
from unflip.methods.table import METHODS

# The version, and the wrong pairs in each cell.
PINNED_METHODS = {
    "bernstein": ("1", 1426, 11001),
    "thesis": ("1", 1426, 11001),
    "likelihood": ("5", 152, 8, 2936),
    "belief": ("4", 152, 0, 2936),
    "editing": ("3", 472, 36),
    "genie": ("1", 104, 18),
    "pivot": ("1", 1632, 16540),
    "spectral": ("2", 208, 1060),
    "bethe": ("2", 240, 1448),
    "leiden": ("1", 590, 140),
    "leiden-modularity": ("1", 256, 45594),
    "louvain": ("1", 698, 49374),
    "infomap": ("1", 3198, 600750),
    "components": ("1", 3198, 600750),
    "modularity": ("1", 286, 135772),
}
PINNED_ESTIMATORS = {
    "plain": (1, 0.0100575),
    "splitting": (2, 0.0664819),
    "importance": (2, 0.0674183),
}


def method_digits(name):
    cells = [{"n": 40, "p": 0.3, "classes": 3}, {"n": 450, "p": 0.03, "classes": 90}]
    if name in ("likelihood", "belief"):
        cells.append({"n": 400, "p_in": 0.08, "p_out": 0.004, "sizes": [1, 2, 3, 4, 6]})
    rows = (unflip.sweep(**cell, method=name, trials=3, jobs=1)[0] for cell in cells)
    return METHODS[name].version, *(row.wrong_pairs_total for row in rows)


def estimator_digits(name):
    (row,) = unflip.sweep(30, 0.1, sizes=[1, 2], estimator=name, trials=4, jobs=1)
    return ESTIMATORS[name].version, float(f"{row.pair_error:.6g}")


@pytest.mark.parametrize("name", [name for name in METHODS if not METHODS[name].libraries])
def test_methods(name):
    assert method_digits(name) == PINNED_METHODS[name]


@pytest.mark.parametrize("name", [name for name in METHODS if METHODS[name].libraries])
def test_peers(name):
    """Their libraries may change some digits between releases and processors."""
    version, *digits = method_digits(name)
    assert version == PINNED_METHODS[name][0]
    assert digits == pytest.approx(PINNED_METHODS[name][1:], rel=0.1)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimators(name):
    assert estimator_digits(name) == PINNED_ESTIMATORS[name]
