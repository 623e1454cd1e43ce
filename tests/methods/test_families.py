"""`likelihood` and `belief` on inputs that are unlike a few equal classes."""

import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score

import naive
import unflip
from helpers import matrices, seeds
from inputs import compared_pairs
from unflip.analysis.errors import match_items
from unflip.methods.inference.fits import Fitter

WRONG = Path(__file__).parents[1] / "data/wrong-classes"


def rows_of(path):
    with open(path) as file:
        return list(csv.reader(file))[1:]


def rand_index(named, labels_file, seed):
    """An item that only the labels list is found alone."""
    truth, found = dict(rows_of(labels_file)), unflip.recover(named, seed=seed)
    labels = dict(zip(found.items, found.labels.astype(str), strict=True))
    return adjusted_rand_score(list(truth.values()), [labels.get(x, f"lone {x}") for x in truth])


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("look-alike-pairs", 0.45),
        ("blocked-candidates", 1),
        ("pairs-two-false-links", 1),
        ("twelve-triangles", 1),
        ("isolates-one-class", 1),
    ],
)
def test_small_relations(name, least):
    named = unflip.read(WRONG / f"{name}.csv", unlisted="unseen" if "blocked" in name else None)
    assert min(rand_index(named, WRONG / f"{name}.labels.csv", x) for x in range(3)) >= least


@pytest.mark.parametrize("method", ["likelihood", "belief(classes=6)"])
def test_the_order_of_rows_changes_nothing_but_that_of_the_items(method):
    first, second = (
        unflip.recover(unflip.read(WRONG / f"row-order-{x}.csv"), method) for x in "12"
    )
    assert list(second.items[:2]) == rows_of(WRONG / "row-order-2.csv")[0]
    places = [list(second.items).index(item) for item in first.items]
    assert naive.misplaced(first.labels, second.labels[places]) == 0
    assert np.array_equal(first.confidence, second.confidence[places])


@pytest.mark.parametrize(
    ("method", "model", "most"),
    [
        ("likelihood", {"n": 300, "sizes": [200] + [5] * 20, "p_in": 0.8, "p_out": 0}, 0.002),
        ("likelihood", {"n": 2549, "sizes": "power(2, 1, 400)", "p_in": 0.8, "p_out": 0}, 0.012),
        ("belief", {"n": 200, "sizes": [100] + [2] * 50, "p_in": 0.98, "p_out": 1e-4}, 0.006),
        ("belief", {"n": 3000, "classes": 500, "p_in": 0.7, "p_out": 5e-4}, 0.02),
        ("likelihood", {"n": 1000, "model": "lfr(mu=0.5)"}, 0.005),
    ],
    ids=lambda value: str(value)[:30],
)
def test_classes_of_many_sizes(method, model, most):
    (row,) = unflip.sweep(**model, method=method, trials=10, jobs=1)
    assert row.misclassification <= most


@pytest.mark.parametrize(
    ("model", "seed", "told", "most"),
    [
        ({"n": 251, "classes": 12, "p_in": 0.7, "p_out": 0.35}, 1, None, 0.2),
        ({"n": 251, "classes": 12, "p_in": 0.7, "p_out": 0.35}, 2, None, 0.2),
        ({"n": 736, "classes": 76, "p": 0.006, "seen": 0.136}, 1, None, 0.6),
        ({"n": 736, "classes": 76, "p": 0.006, "seen": 0.136}, 3, 76, 0.6),
    ],
)
def test_many_classes_with_little_evidence(model, seed, told, most):
    instance = unflip.sample(**model, seed=seed)
    found = unflip.recover(instance.relation, classes=told)
    assert found.errors(instance.labels)["misclassification"] < most


def test_no_messages_start_from_improbable_singletons(monkeypatch):
    """They would be for a hundred classes, and take twenty times as long as all the rest."""
    counts, run = [], Fitter.run
    monkeypatch.setattr(Fitter, "run", lambda *x: counts.append(x[2]) or run(*x))
    unflip.recover(unflip.sample(20_000, classes=4, p_in="30/n", p_out="10/n"))
    assert max(counts) == 4


def test_messages_that_are_certain_gain_no_entropy():
    model = {"n": 1500, "sizes": [950] + [11] * 50, "p_in": 0.35, "p_out": 8e-4}
    assert unflip.sweep(**model, method="belief", trials=1, seed=4)[0].misclassification < 0.02


def test_the_model_that_is_behind_gets_to_split_its_classes():
    instance = unflip.sample(504, sizes=[3, 4, 12, 12], p_in=0.181, p_out=0.0869, seed=2)
    matrix = instance.relation.to_dense()
    matrix[:3] |= np.random.default_rng(2).random((3, 504)) < 0.19
    assert naive.misplaced(instance.labels, unflip.recover(matrix | matrix.T).labels) < 35


def test_an_item_that_is_linked_to_all_hides_no_pair():
    matrix = naive.same_class(np.arange(201) // 2)
    matrix[200] = matrix[:, 200] = True
    for seed in range(10):
        found = unflip.recover(matrix, seed=seed)
        assert naive.misplaced(np.arange(201) // 2, found.labels) == 0


def test_hubs_hide_no_sparse_classes_and_keep_their_own():
    rng, instance = np.random.default_rng(0), unflip.sample(800, classes=6, p_in=0.04, p_out=0.001)
    matrix = instance.relation.to_dense()
    matrix[:4] |= rng.random((4, 800)) < 0.6
    assert naive.misplaced(instance.labels, unflip.recover(matrix | matrix.T).labels) < 50
    led = unflip.sample(800, classes=8, p_in=0.025, p_out=2e-4)
    matrix, members = led.relation.to_dense(), led.labels == led.labels[0]
    matrix[0] |= members
    found = unflip.recover(matrix | matrix.T)
    assert np.mean(found.labels[members] == found.labels[0]) > 0.9


@settings(max_examples=40)
@given(matrices(), seeds)
def test_any_relation_gets_an_answer_and_chances(matrix, seed):
    rng = np.random.default_rng(seed)
    unseen = np.triu(rng.random(matrix.shape) < rng.choice([0, 0, 0.5, 1]), 1)
    for classes in (None, int(rng.integers(len(matrix))) + 1):
        found = unflip.recover(np.ma.masked_array(matrix, unseen | unseen.T), classes=classes)
        assert found.sizes.size <= (classes or len(matrix)) and not np.isnan(found.evidence)
        assert 0 <= found.confidence.min() <= found.confidence.max() < 1.0001


def test_small_classes_whose_pairs_were_compared_more_often_stay_apart():
    labels, answers = compared_pairs(5000)
    found = unflip.recover(answers, unlisted="unseen")
    assert found.errors(labels)["misclassification"] < 0.025 and found.evidence > 0


def test_a_dense_class_hides_no_sparse_one():
    model = "blocks(rates='0.9 1e-4 1e-4; 1e-4 0.04 1e-4; 1e-4 1e-4 0.04')"
    instance = unflip.sample(900, model=model)
    assert naive.misplaced(instance.labels, unflip.recover(instance).labels) <= 5


@pytest.mark.parametrize("trial", range(4))
def test_one_piece_holds_most_of_each_class(trial):
    instance = unflip.sample(600, classes=8, p_in=0.02, p_out=0, trial=trial)
    found = unflip.recover(instance)
    inner = sparse.csr_array(instance.relation.to_dense() & naive.same_class(found.labels))
    pieces = connected_components(inner)[1]
    for label, size in enumerate(found.sizes):
        assert 2 * np.bincount(pieces[found.labels == label]).max() > size


def test_a_partition_that_fits_most_links_is_said_not_to_beat_chance(cli):
    _, _, said = cli(f"recover {WRONG / 'pairs-two-false-links.csv'}")
    assert "in 20 classes" in said and "no class structure beyond chance" in said


def test_singletons_have_a_chance_of_being_right():
    instance = unflip.sample(2000, sizes="power(2.5, 1, 30)", p_in=0.6, p_out=1e-4)
    found = unflip.recover(instance)
    alone, right = found.sizes[found.labels] == 1, match_items(instance.labels, found.labels)
    assert 0.5 < right[alone].mean() < 0.95
    assert found.confidence[alone].mean() == pytest.approx(right[alone].mean(), abs=0.1)


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("networks/eurosis", 0.85),
        ("networks/polbooks", 0.62),
        ("networks/cora", 0.18),
        ("networks/football", 0.88),
        ("networks/high-school", 0.96),
        ("networks/primary-school", 0.75),
        ("pairs/famer-geo", 0.91),
        ("pairs/cora-citations", 0.8),
    ],
)
def test_real_data(public_data, name, least):
    named = unflip.read(
        public_data / f"{name}.edges.csv", threshold=0.5 if "pairs" in name else None
    )
    truth = public_data / f"{name}.labels.csv"
    assert np.mean([rand_index(named, truth, seed) for seed in range(10)]) >= least
