"""The models and measures of the field's benchmarks, beside the libraries that have them."""

import igraph
import networkit
import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score

import unflip


@pytest.mark.parametrize("exponent", [None, 2.5])
def test_blocks(race, exponent):
    n = 10**6
    rates = (5 + 50 * np.eye(10)) / n
    model = unflip.vary("blocks", rates=rates, degree_exponent=exponent)
    race(
        lambda: unflip.sample(n, model=model),
        lambda: igraph.Graph.SBM(rates.tolist(), [n // 10] * 10),
        "igraph's SBM",
    )


@pytest.mark.parametrize("n", [1000, 5000, 50_000])
def test_lfr_trial(race, n):
    """Whole trials of the cheapest method, against the graph alone."""
    trials = max(100_000 // n, 5)

    def graphs():
        networkit.setNumberOfThreads(1)
        for seed in range(trials):
            networkit.setSeed(seed, False)
            lfr = networkit.generators.LFRGenerator(n)
            lfr.generatePowerlawDegreeSequence(20, 50, -2)
            lfr.generatePowerlawCommunitySizeSequence(20, 100, -1)
            lfr.setMu(0.3)
            lfr.run()

    cell = {"model": "lfr(mu=0.3)", "method": "pivot", "trials": trials, "jobs": 1}
    race(lambda: unflip.sweep(n, **cell), graphs, "NetworKit", trials)


def test_realised_mu(race):
    cell = {"model": "lfr(mu=0.1..0.8:8)", "method": "pivot", "trials": 10}
    rows = race.benchmark.pedantic(lambda: unflip.sweep(5000, **cell))
    race.note(f"at most {max(abs(row.realised_mu - row.mu) for row in rows):.3f} from mu")


@pytest.mark.parametrize("sizes", ["equal", "uneven"])
def test_ami(race, sizes):
    rng, n = np.random.default_rng(0), 10**5
    chances = 1 / np.arange(1, 1001) ** (sizes == "uneven")
    truth, others = rng.choice(1000, (2, n), p=chances / chances.sum())
    labels = np.where(rng.random(n) < 0.3, others, truth)
    found = unflip.recover(unflip.sample(n, 0, classes=1).relation, lambda relation: labels)
    ours, theirs = found.errors(truth, "ami")["ami"], adjusted_mutual_info_score(truth, labels)
    assert ours == pytest.approx(theirs, abs=1e-9)
    race(
        lambda: found.errors(truth, "ami"),
        lambda: adjusted_mutual_info_score(truth, labels),
        "scikit-learn",
    )
