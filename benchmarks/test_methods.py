"""`likelihood` and `editing` beside the peers."""

import csv
import time

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import baselines
import unflip
from helpers import count_errors
from inputs import small_classes
from unflip.files.labels import read_labels
from unflip.jit.team import Team
from unflip.methods.base import Context
from unflip.methods.peers.graphs import Leiden

CELLS = [
    *((2000, "1,1,1", p) for p in (0.01, 0.3, 0.45, 0.46, 0.47)),
    *((1000, ",".join("1" * 10), p) for p in (0.01, 0.2, 0.35, 0.37, 0.38)),
    *((1000, sizes, p) for sizes in ("1,9", "1,2,7") for p in (0.1, 0.4)),
]


@pytest.mark.parametrize(("n", "sizes", "p"), CELLS)
def test_likelihood(race, n, sizes, p):
    cell = {
        "sizes": [int(size) for size in sizes.split(",")],
        "trials": 12,
        "seed": 2027,
        "jobs": 1,
    }
    cell["method"] = ["likelihood", "genie", "leiden-modularity", "spectral"]
    rows = race.benchmark.pedantic(unflip.sweep, (n, p), cell)
    ours, _, leiden, spectral = (row.seconds / row.trials for row in rows)
    misplaced = ", ".join(f"{row.method} {n * row.misclassification:.1f}" for row in rows)
    race.note(
        f"{race.show(ours):>9} | leiden {leiden / ours:.0f}×, "
        f"spectral {spectral / ours:.1f}× | misplaced: {misplaced}"
    )


def test_likelihood_trial_at_100000(race):
    def sweep(method):
        return lambda: unflip.sweep(10**5, method=method, trials=20, jobs=1)

    race(sweep("likelihood"), sweep("bernstein"), "bernstein", 20)


def test_a_million_items_in_small_classes(race):
    labels, matrix = small_classes(10**6)
    graph, found = Leiden.convert(unflip.recover(matrix, "pivot")._relation), {}
    race(
        lambda: found.update(ours=unflip.recover(matrix).labels),
        lambda: found.update(leiden=Leiden().find(graph, Context(0, Team(), {})).labels),
        "leiden, without its graph",
    )
    peak = baselines.peak_gib(
        f"import sys; sys.path.append({baselines.__file__.rpartition('/')[0]!r}); import inputs\n"
        "unflip.recover(inputs.small_classes(10**6)[1])"
    )
    misplaced = {name: count_errors(labels, each)[0] for name, each in found.items()}
    race.note(f"misplaced: {misplaced}, peak {peak:.2f} GiB")


def test_editing_on_pace(race, public_data):
    def solve():
        results = {"exact": [], "heur": []}
        with open(public_data / "pace/costs.csv") as file:
            for row in csv.DictReader(file):
                named, start = (
                    unflip.read(public_data / "pace" / row["instance"]),
                    time.perf_counter(),
                )
                flips, seconds = unflip.recover(named, "editing").flips, time.perf_counter() - start
                leiden = min(unflip.recover(named, "leiden", seed=seed).flips for seed in range(5))
                results[row["instance"][:-6]].append(
                    (flips / int(row["best_cost"]), leiden / int(row["best_cost"]), seconds)
                )
        return results

    for kind, results in race.benchmark.pedantic(solve, warmup_rounds=1).items():
        ours, leiden, seconds = np.transpose(results)
        race.note(
            f"{kind}: best known on {sum(ours <= 1)} of {ours.size}, "
            f"at worst {ours.max() - 1:.2%} over, in at most "
            f"{seconds.max():.2f} s | "
            f"best of five leiden: {sum(leiden <= 1)}, {leiden.max() - 1:.2%} over"
        )


@pytest.mark.parametrize("mu", [0.1, 0.3, 0.5, 0.6, 0.7, 0.75, 0.8])
def test_lfr(race, mu):
    cell = {"method": ["likelihood", "infomap"], "measures": ["ami", "seconds"], "jobs": 1}
    cell |= {"model": f"lfr(mu={mu})", "trials": 3, "seed": 2027}
    unflip.sweep(1000, **cell)
    ours, theirs = race.benchmark.pedantic(unflip.sweep, (5000,), cell)
    race.note(
        f"{race.show(ours.seconds / 3):>9} | infomap {race.show(theirs.seconds / 3)} | "
        f"{theirs.seconds / ours.seconds:.2f}× | adjusted Rand {ours.ari:.3f}, {theirs.ari:.3f} | "
        f"ami {ours.ami:.3f}, {theirs.ami:.3f}"
    )


NETWORKS = ["football", "high-school", "primary-school", "eurosis", "polbooks", "cora"]
NETWORKS += ["karate", "dolphins"]


@pytest.mark.parametrize(
    "name", [*(f"networks/{x}" for x in NETWORKS), "pairs/famer-geo", "pairs/cora-citations"]
)
def test_networks(race, public_data, name):
    threshold = 0.5 if name.startswith("pairs") else None
    named = unflip.read(public_data / f"{name}.edges.csv", threshold=threshold)
    truth, _ = read_labels(public_data / f"{name}.labels.csv", named.items)
    indices = {
        method: np.mean(
            [
                adjusted_rand_score(truth, unflip.recover(named, method, seed=seed).labels)
                for seed in range(10)
            ]
        )
        for method in ("likelihood", "leiden", "leiden-modularity", "infomap")
    }
    listed = ", ".join(f"{method} {index:.3f}" for method, index in indices.items())
    race.note(
        f"{race.show(race.time(lambda: unflip.recover(named))):>9} | adjusted Rand index: {listed}"
    )
