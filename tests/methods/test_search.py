import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import naive
import unflip
from helpers import every_storage, matrices, seeds
from inputs import small_classes
from unflip.methods.search.triples import unproved_flips
from unflip.relations.inputs import store
from unflip.relations.labels import renumber

searches = pytest.mark.parametrize("method", ["likelihood", "editing"])


def graph(n, edges):
    links = sparse.coo_array((np.ones(len(edges)), np.transpose(edges)), shape=(n, n))
    return links + links.T


@searches
@pytest.mark.parametrize(
    "labels",
    [[0], [0, 0], [0, 1], [0, 0, 1], [0] * 50, range(50), [*range(25)] * 2, [0] * 40 + [1, 2, 2]],
)
def test_an_equivalence_relation_comes_back_unchanged(method, labels):
    for relation in every_storage(naive.same_class(labels)):
        found = unflip.recover(relation, method)
        assert found.labels.tolist() == list(labels) and found.flips == 0


@searches
def test_two_triangles_joined_by_one_link(method):
    triangles = graph(6, [(0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (3, 5), (2, 3)])
    for seed in range(30):
        order = np.random.default_rng(seed).permutation(6)
        found = unflip.recover(triangles.toarray()[np.ix_(order, order)], method, seed=seed)
        assert np.array_equal(found.labels, renumber(order // 3))
        assert (found.flips, found.missed_rate, found.false_rate) == (1, 0, 1 / 9)


@pytest.mark.parametrize("n", [4, 5, 8, 31, 100, 2001])
@pytest.mark.parametrize("closed", [False, True])
def test_editing_is_optimal_on_paths_and_cycles(n, closed):
    order = np.random.default_rng(n).permutation(n)
    edges = [(order[x], order[(x + 1) % n]) for x in range(n - 1 + closed)]
    assert unflip.recover(graph(n, edges), "editing", effort=0.05).flips == len(edges) - n // 2


@settings(max_examples=40)
@given(matrices(st.integers(2, 7)))
def test_editing_matches_exhaustive_search(matrix):
    fewest = min(naive.flips(matrix, labels) for labels in naive.partitions(len(matrix)))
    found = unflip.recover(matrix, "editing")
    assert found.flips == naive.flips(matrix, found.labels) == fewest


@pytest.mark.parametrize("method", ["likelihood", "editing", "pivot"])
@settings(max_examples=40)
@given(matrix=matrices(), seed=seeds)
def test_the_reference_partition_gives_no_hint(method, matrix, seed):
    first, *others = (
        unflip.recover(
            relation, method, seed=seed, effort=0.01 if method == "editing" else None
        ).labels
        for relation in every_storage(matrix, seed)
    )
    assert all(np.array_equal(first, labels) for labels in others)
    if method == "pivot":
        assert np.array_equal(first, naive.pivot(matrix))


@pytest.mark.parametrize(
    ("n", "p", "sizes"),
    [
        (2000, 0.47, [1] * 3),
        (1000, 0.38, [1] * 10),
        (1000, 0.4, [1, 9]),
        (1000, 0.4, [1, 2, 7]),
        (2000, 0.2, [1] * 50),
    ],
)
def test_likelihood_is_near_the_genie(n, p, sizes):
    ours, genie = unflip.sweep(n, p, sizes=sizes, method=["likelihood", "genie"], trials=6, jobs=1)
    assert ours.misclassification <= 1.5 * genie.misclassification + 1 / n


@pytest.mark.parametrize(
    ("classes", "missed", "false"),
    [(5, 0.6, 0.02), (2, 0.02, 0.75), (3, 0.9, 0.01), (40, 0.3, 0.002)],
)
def test_likelihood_fits_lopsided_rates(classes, missed, false):
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=900)
    upper = np.triu(
        rng.random((900, 900)) < np.where(naive.same_class(labels), 1 - missed, false), 1
    )
    found = unflip.recover(upper | upper.T)
    assert found.errors(labels)["misclassification"] < 0.005
    assert (found.missed_rate, found.false_rate) == pytest.approx((missed, false), rel=0.1)


@pytest.mark.parametrize("density", [0.01, 0.3, 0.5, 0.8])
def test_pure_noise_has_no_evidence_of_classes(density):
    noise = naive.noisy(np.random.default_rng(1), np.arange(300), density)
    assert unflip.recover(noise).evidence < 5


def test_a_few_matched_pairs_survive_one_stray_link():
    pairs = [(2 * x, 2 * x + 1) for x in range(20)]
    found = unflip.recover(graph(3000, [*pairs, (1, 2)]))
    assert found.flips == 1 and (found.sizes == 2).sum() == 20


def test_the_rates_are_measured_even_when_p_is_told():
    instance = unflip.sample(300, 0.2)
    found = unflip.recover(instance.relation, p=0.25)
    assert found.errors(instance.labels)["misclassification"] == 0
    assert (found.missed_rate, found.false_rate) == pytest.approx((0.2, 0.2), abs=0.01)


def test_editing_reaches_the_pace_optima(public_data):
    with open(public_data / "pace/costs.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["proved_optimal"] == "true"]
    relations = (unflip.read(public_data / "pace" / row["instance"]) for row in rows)
    assert [unflip.recover(each, "editing").flips for each in relations] == [
        int(row["best_cost"]) for row in rows
    ]


def test_editing_does_not_depend_on_how_a_sort_breaks_ties(monkeypatch):
    relation, argsort = unflip.sample(300, 0.004, classes=100).relation, np.argsort
    expected = unflip.recover(relation, "editing", effort=0.01).labels

    def last_first(values, kind=None):
        return argsort(values, kind=kind) if kind else len(values) - 1 - argsort(values[::-1])

    monkeypatch.setattr(np, "argsort", last_first)
    assert np.array_equal(unflip.recover(relation, "editing", effort=0.01).labels, expected)


def test_a_cut_rule_refuses_a_hub_at_once():
    star = graph(10**5, [(0, leaf) for leaf in range(1, 10**5)])
    with pytest.raises(ValueError, match="one item has 99,999 links"):
        unflip.recover(star, "bernstein", p=0.01, epsilon=0.3)


def test_the_flips_that_are_proved_are_a_lower_bound():
    rng, every, tight = np.random.default_rng(0), naive.partitions(7), 0
    together = every[:, :, None] == every[:, None]
    for _ in range(200):
        labels = rng.integers(3, size=7)
        matrix = naive.noisy(rng, labels, rng.uniform(0.05, 0.3))
        proved = naive.flips(matrix, labels) - len(unproved_flips(store(matrix), labels))
        fewest = (together != matrix).sum(axis=(1, 2)).min() // 2
        assert proved <= fewest
        tight += proved == fewest > 0
    assert tight > 60


def test_annealing_near_the_unproved_flips_saves_as_many_as_everywhere():
    matrix = small_classes(3000, seed=1)[1]
    quick, thorough = (unflip.recover(matrix, "editing", effort=each) for each in (1, 1.01))
    assert len(unproved_flips(store(matrix), quick.labels)) > 0 and quick.flips <= thorough.flips
