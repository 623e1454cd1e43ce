"""Evidence has one meaning, for partitions and for marginals, under both models."""

import itertools
import math

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import logsumexp

import naive
import unflip
from unflip.jit.team import Team
from unflip.methods.inference.degrees import degree_evidence, fit_masses
from unflip.methods.inference.evidence import log_prior
from unflip.methods.inference.fits import Fitter
from unflip.methods.search.local import Search
from unflip.methods.search.moves import own_rate
from unflip.relations.inputs import store


def fitter_of(relation, by_degree=False, p=None):
    masses = fit_masses(relation.degrees) if by_degree else None
    return Fitter(Search(relation, 0, Team(), masses), p)


def prior_of(labels):
    sizes = np.bincount(labels).astype(np.int32)
    return log_prior(sizes, len(labels), np.zeros(len(labels) + 1, np.int64), 0.0)[0]


def best_log_likelihood(links):
    return stats.bernoulli.logpmf(links, links.mean()).sum()


@pytest.mark.parametrize("seen", [1, 0.6])
def test_a_partition_at_two_rates_gains_on_the_pairs_that_were_seen(seen):
    instance = unflip.sample(40, 0.2, classes=3, seen=seen)
    matrix, same = instance.relation.to_dense(), naive.same_class(instance.labels)
    upper = np.triu(instance.relation.seen.to_dense(), 1)
    gain = sum(best_log_likelihood(matrix[upper & part]) for part in (same, ~same))
    gain -= best_log_likelihood(matrix[upper])
    evidence = fitter_of(instance.relation).weigh(instance.labels)[0]
    assert evidence == pytest.approx(gain + prior_of(instance.labels))


def test_an_own_rate_is_integrated_out():
    links, pairs, volume = 7.0, 30.0, 20.0
    prior = stats.expon(scale=volume / 4 / pairs)
    mass = integrate.quad(lambda x: x**links * math.exp(-x * pairs) * prior.pdf(x), 0, 5)[0]
    assert own_rate(links, pairs, volume) == pytest.approx(math.log(mass), rel=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_moves_and_merges_at_own_rates_only_gain(seed):
    relation = unflip.sample(60, p_in=0.5, p_out=0.04, classes=5, seed=seed).relation
    fitter, links = fitter_of(relation, by_degree=True), np.triu(relation.to_dense(), 1)
    search, weights = fitter.search, fitter.weigh(np.arange(60) // 2)[1]._replace(prior=0.0)
    masses = np.triu(np.outer(search.state.masses, search.state.masses), 1)

    def objective():
        total = 0
        for label in np.unique(search.state.labels):
            members = search.state.labels == label
            inner, pairs = (float(each[members][:, members].sum()) for each in (links, masses))
            total += weights.link * inner - weights.pair * pairs + weights.opening
            total += own_rate(inner, pairs, float(search.state.masses[members].sum()))
        return total

    values = [objective()]
    for step in (search.move_items, search.merge_classes) * 4:
        step(weights)
        values.append(objective())
    assert np.diff(values).min() > -1e-9 and values[-1] > values[0] + 50


@pytest.mark.parametrize("seed", range(4))
def test_marginals_have_the_evidence_of_all_partitions_together(seed):
    instance = unflip.sample(14, 0.15, classes=2, seed=seed)
    matrix, fitter = instance.relation.to_dense(), fitter_of(instance.relation, p=0.15)
    every = np.array(list(itertools.product((0, 1), repeat=14)))
    flips = ((every[:, :, None] == every[:, None]) != matrix).sum(axis=(1, 2)) / 2
    trivial = min(instance.relation.links, 91 - instance.relation.links)
    exact = logsumexp(math.log(0.85 / 0.15) * (trivial - flips)) - 14 * math.log(2)
    assert fitter.run(instance.labels, 2, True).evidence == pytest.approx(exact, abs=0.5)


@pytest.mark.parametrize(
    ("model", "by_degree"),
    [
        ({"n": 60, "p": 0.05, "classes": 3}, False),
        ({"n": 900, "p": 0.1, "sizes": [1, 2, 4]}, False),
        ({"n": 600, "p_in": 0.5, "p_out": 0.002, "classes": 20}, False),
        ({"n": 600, "p": 0.02, "classes": 3, "seen": 0.07}, False),
        ({"n": 600, "p_in": 0.3, "p_out": 0.002, "sizes": [1, 2, 3]}, True),
    ],
    ids=str,
)
def test_marginals_that_are_certain_have_the_evidence_of_their_partition(model, by_degree):
    instance = unflip.sample(**model)
    fitter = fitter_of(instance.relation, by_degree)
    run = fitter.run(instance.labels, instance.labels.max() + 1, True)
    assert run.marginals.max(axis=1).min() > 0.99
    assert run.evidence == pytest.approx(fitter.weigh(run.labels)[0], abs=0.5, rel=1e-3)


def test_copies_of_a_class_gain_nothing_at_own_rates():
    instance = unflip.sample(400, model="lfr(mu=0.55, degree=24, max_degree=48, min_size=20)")
    fitter, classes = fitter_of(instance.relation, by_degree=True), instance.labels.max() + 1
    true = fitter.run(instance.labels, classes, True)
    assert fitter.run(np.arange(400) % 100, 100, True).evidence < true.evidence


def test_masses_expect_the_degrees_of_a_hub_too():
    degrees = np.r_[200, np.full(400, 3)]
    masses = fit_masses(degrees).astype(float)
    expected = masses * (masses.sum() - masses)
    assert expected * degrees.sum() / expected.sum() == pytest.approx(degrees, rel=0.01)


def test_degrees_that_differ_a_little_have_evidence():
    rng = np.random.default_rng(0)
    assert degree_evidence(rng.binomial(499, 0.016, 500)) < 1
    assert degree_evidence(rng.poisson(8 * rng.gamma(16, 1 / 16, 500))) > 10
    assert degree_evidence(store(np.ones((5, 5))).degrees) == 0
