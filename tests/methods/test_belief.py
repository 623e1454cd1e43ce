"""Message passing, and the inputs on which a most probable partition is not enough."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import sparse

import naive
import unflip
from helpers import blocks, every_storage, matrices, numbers, seeds
from unflip.analysis.errors import match_items
from unflip.jit.team import Team
from unflip.methods.inference import partitions
from unflip.methods.inference.contest import Contest
from unflip.methods.inference.fits import Fitter
from unflip.methods.inference.link_messages import LinkMessages, list_pairs
from unflip.methods.search.local import Search
from unflip.methods.search.moves import Weights
from unflip.relations.inputs import store
from unflip.relations.products import Product


def graph(n, first, second):
    links = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(n, n))
    return links + links.T


@given(matrices(), seeds)
def test_products_are_the_matrixs(matrix, seed):
    columns = np.random.default_rng(seed).normal(size=(len(matrix), 1 + seed % 13))
    for relation in every_storage(matrix):
        assert Product(relation)(columns) == pytest.approx(matrix @ columns - columns)


@pytest.mark.parametrize("shares", [[0.2, 0.3, 0.5], [0.1, 0.1, 0.2, 0.25, 0.35]], ids=len)
def test_messages_are_exact_on_a_tree(shares):
    edges, link = [(0, 1), (1, 2), (1, 3), (3, 4), (3, 5)], 1.5
    shares, classes = np.array(shares), len(shares)
    labels = np.array(list(itertools.product(range(classes), repeat=6)))
    inner = sum(labels[:, x] == labels[:, y] for x, y in edges)
    weights = shares[labels].prod(axis=1) * np.exp(link * inner)
    search = Search(store(graph(6, *zip(*edges, strict=True))), 0, Team())
    passer = LinkMessages(search, np.full((6, classes), 1 / classes), list_pairs(search))
    for _ in range(6):
        links, _, _, log_z = passer.sweep(Weights(link, 0.0, 0.0, 0.0), np.log(shares), False)
    assert (links.sum(), log_z) == pytest.approx(
        (weights @ inner / weights.sum(), np.log(weights.sum()))
    )
    exact = np.tensordot(weights, np.eye(classes)[labels], 1) / weights.sum()
    assert passer.marginals == pytest.approx(exact, rel=1e-5)


@settings(max_examples=20)
@given(matrices(), seeds)
def test_the_reference_partition_gives_belief_no_hint(matrix, seed):
    first, *others = (
        unflip.recover(x, "belief", classes=3).labels for x in every_storage(matrix, seed)
    )
    assert first.max() < 3 and all(np.array_equal(first, labels) for labels in others)


@pytest.mark.parametrize(
    ("model", "misplaced"),
    [
        ({"n": 2000, "classes": 2, "p": 0.481}, 160),
        (blocks(5000, 2, 8, 0.2), 180),
        (blocks(10_000, 10, 10, 0.1), 970),
        ({"n": 1000, "classes": 100, "p": 0.08}, 1),
        ({"n": 2000, "classes": 100, "p": 0.17}, 2),
        ({"n": 300, "classes": 60, "p": 0.05}, 5),
    ],
    ids=str,
)
def test_both_reach_the_limit(model, misplaced):
    for row in unflip.sweep(**model, method=["likelihood", "belief"], trials=1, jobs=1):
        assert row.misplaced_total <= misplaced


def test_classes_that_were_merged_are_split():
    instance = unflip.sample(1500, 0.3, classes=25)
    contest = Contest(Fitter(Search(instance.relation, 0, Team())).climb(instance.labels // 2), 0)
    while sum(map(contest.enter, partitions.split(contest))):
        pass
    assert naive.misplaced(instance.labels, contest.best.labels) < 5


def test_a_small_sparse_class_is_split_from_a_large_one():
    instance = unflip.sample(6000, sizes=[12, 4, 3], p_in=0.005, p_out=1e-4)
    assert naive.misplaced(instance.labels, unflip.recover(instance).labels) < 300


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("matrix", [np.eye(6), np.ones((9, 9)), np.eye(40)[::-1]], ids=len)
def test_relations_that_leave_nothing_to_find(matrix):
    found = unflip.recover(matrix, "belief", classes=2)
    assert found.labels.max() <= 1 and np.isfinite(found.confidence).all()


def test_a_hub_makes_no_class_and_hides_none():
    pairs = np.arange(0, 4000, 2)
    found = unflip.recover(graph(4001, np.r_[pairs, pairs], np.r_[pairs + 1, np.full(2000, 4000)]))
    assert naive.misplaced(np.arange(4001) // 2, found.labels) <= 1
    hubs, leaves = np.indices((5, 10_000)).reshape(2, -1)
    found = unflip.recover(graph(10_005, hubs, 5 + leaves))
    assert found.evidence == 0 and found.sizes.max() == 1


def test_uneven_degrees_are_told_from_classes():
    rng = np.random.default_rng(0)
    labels, masses = np.arange(1500) % 3, np.minimum(rng.pareto(1.5, 1500) + 1, 30)
    for contrast, least in ((1, None), (8, 0.9)):
        rates = np.outer(masses, masses) * np.where(naive.same_class(labels), contrast, 1)
        upper = np.triu(rng.random(rates.shape) < rates * 16 / rates.mean() / 1500, 1)
        found = unflip.recover(upper | upper.T)
        assert found.errors(labels)["ari"] > least if least else found.evidence == 0


def test_pure_noise_seldom_has_classes():
    cells = itertools.product([100, 200], [2, 3, 9], range(18))
    noise = (unflip.sample(n, classes=1, p_in=c / n, p_out=c / n, trial=i) for n, c, i in cells)
    assert sum(1 < unflip.recover(each).sizes.size < each.n for each in noise) <= 3


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (blocks(10_000, 3, 6, 0.2), "belief"),
        ({"n": 2000, "classes": 2, "p": 0.484}, "likelihood"),
        ({"n": 5000, "classes": 1000, "p_in": 0.7, "p_out": 4e-4}, "likelihood"),
    ],
    ids=str,
)
def test_confidence_is_the_chance_of_being_right(model, method):
    instance = unflip.sample(**model)
    found = unflip.recover(instance, method)
    right = match_items(instance.labels, found.labels)
    assert found.confidence.mean() == pytest.approx(right.mean(), abs=0.05)
    assert np.mean((found.confidence - right) ** 2) < right.var()


def test_being_told_the_number_of_classes(cli):
    cli("sample --n 600 --p 0.01 --classes 6 --out a.npy")
    out = cli("recover a.npy --classes 3 --confidence")[1].splitlines()
    assert out[0] == "item,class,confidence" and len({line.split(",")[1] for line in out[1:]}) == 3
    assert "must be told the number" in cli("recover a.npy --method belief")[2]
    assert "no confidence" in cli("recover a.npy --method pivot --confidence")[2]
    instance = unflip.sample(3000, p_in=0.7, p_out=5e-4, classes=500)
    found = unflip.recover(instance.relation, classes=500)
    assert found.sizes.size <= 500 and found.errors(instance.labels)["misclassification"] < 0.03


def test_trials_in_one_kernel_are_those_of_the_whole_method(monkeypatch):
    cell = {
        "n": [25, 60],
        "p": [0.05, 0.25],
        "method": ["likelihood", "genie"],
        "trials": 40,
        "jobs": 1,
    }
    fused = unflip.sweep(**cell)
    monkeypatch.setattr("unflip.estimators.plain.solved.MOST_SOLVED", 0)
    assert numbers(fused) == numbers(unflip.sweep(**cell))


@pytest.mark.parametrize("model", [{"p": 0.1, "seen": 0}, {"p_in": "3/n", "p_out": "3/n"}], ids=str)
def test_there_is_no_confidence_where_little_is_known(model):
    assert unflip.recover(unflip.sample(1000, classes=2, **model)).confidence.mean() < 0.1


def test_messages_that_will_not_fit_are_refused_before_any_search(monkeypatch):
    instance = unflip.sample(20_000, classes=120, p_in=0.05, p_out=1e-5)
    monkeypatch.setattr("unflip.memory.available_bytes", lambda: 1 << 27)
    monkeypatch.setattr("unflip.methods.inference.answers.improve", None)
    with pytest.raises(ValueError, match="passing messages for 120 classes of 20,000 items needs"):
        unflip.recover(instance, "belief")
