"""Two rates and unseen pairs: the sampler, and the methods on sparse blocks."""

import os
import subprocess
import sys

import igraph
import numpy as np
import pytest
from scipy import sparse

import baselines
import naive
import unflip
from helpers import blocks
from inputs import compared_pairs

# graph-tool is no dependency. This names a Python that has it, if that is not the one that runs.
GRAPH_TOOL = os.environ.get("UNFLIP_GRAPH_TOOL", sys.executable)
PLANTED = """
import sys, time, numpy as np, graph_tool as gt, graph_tool.draw
from graph_tool.inference import PPBlockState, minimize_blockmodel_dl
graph = gt.Graph(directed=False); graph.add_vertex(5000); graph.add_edge_list(np.load(sys.argv[1]))
gt.openmp_set_num_threads(1); gt.seed_rng(1); start = time.perf_counter()
told = {"B_min": 2, "B_max": 2} if sys.argv[2] == "told" else {}
state = minimize_blockmodel_dl(graph, state=PPBlockState, multilevel_mcmc_args=told)
print(time.perf_counter() - start, *state.get_blocks().a)
"""


@pytest.mark.parametrize("classes", [2, 1000])
def test_sample_sparse(race, classes):
    model = blocks(10**6, classes, 10, 0.1)
    rates = np.where(np.eye(classes), model["p_in"], model["p_out"]).tolist()
    sizes = [10**6 // classes] * classes
    race(lambda: unflip.sample(**model), lambda: igraph.Graph.SBM(rates, sizes), "igraph's SBM")


def test_sample_dense(race):
    def with_numpy():
        same = naive.same_class(np.arange(4096) % 2)
        upper = np.triu(
            rng.random(same.shape, np.float32) < np.where(same, *np.float32([0.6, 0.2])), 1
        )
        return upper | upper.T

    rng = np.random.default_rng(0)
    ours = race(lambda: unflip.sample(4096, p_in=0.6, p_out=0.2, classes=2), with_numpy, "NumPy")
    race.note(
        f"{ours / race.seconds(lambda: unflip.sample(4096, 0.2, classes=2)):.2f} times one rate"
    )


@pytest.mark.parametrize("model", ["p_in='8/n', p_out='2/n'", "p=0.2, seen='5/n'"])
def test_sample_growth(race, model):
    def work(n):
        return lambda: eval(f"unflip.sample({n}, classes=2, {model})")

    large, small = race.time(work(10**7)), race.seconds(work(10**6))
    peak = baselines.peak_gib(f"unflip.sample(10**7, classes=2, {model})")
    race.note(f"{race.show(large):>9} | {large / small:.1f} times n = 10^6 | peak {peak:.2f} GiB")


@pytest.mark.parametrize(
    ("model", "published"),
    [
        *(
            (blocks(50_000, 2, 3, t), error)
            for t, error in ((0.1, 0.105), (0.2, 0.254), (0.3, 0.495))
        ),
        *((blocks(50_000, 4, 16, t), error) for t, error in ((0.3, 0.11), (0.38, 0.312))),
        (blocks(50_000, 10, 10, 0.1), 0.084),
        ({"n": 50_000, "classes": 2, "p": 0.25, "seen": "8/n"}, 0.125),
        ({"n": 50_000, "classes": 4, "p": 0.2, "seen": "20/n"}, 0.088),
        *(
            ({"n": 2000, "classes": k, "p": p}, error)
            for k, p, error in ((2, 0.481, 0.061), (3, 0.47, 0.034), (3, 0.475, 0.089))
        ),
    ],
)
def test_against_being_told_everything(race, model, published):
    cell = {"method": ["belief", "likelihood"], "trials": 2 if model["n"] > 2000 else 8, "jobs": 1}
    rows = race.benchmark.pedantic(unflip.sweep, kwargs=model | cell)
    found = (
        f"{x.method} {x.misclassification:.3f} in {race.show(x.seconds / x.trials)}" for x in rows
    )
    race.note(" | ".join([*found, f"told everything {published}"]))


def test_likelihood_on_sparse_blocks(race, tmp_path):
    small, large = (unflip.sample(**blocks(n, 2, 8, 0.2)) for n in (5000, 50_000))
    ours = race.time(lambda: unflip.recover(small.relation))
    wrong = naive.misplaced(small.labels, unflip.recover(small.relation).labels)
    growth = race.seconds(lambda: unflip.recover(large.relation)) / ours
    race.note(f"{race.show(ours):>9} | misplaces {wrong} | ten times the n: {growth:.1f} times")
    np.save(tmp_path / "links.npy", np.transpose(sparse.triu(small.relation.to_sparse(), 1).coords))
    for way in ("untold", "told"):
        arguments = [GRAPH_TOOL, "-c", PLANTED, tmp_path / "links.npy", way]
        if (done := subprocess.run(arguments, capture_output=True)).returncode == 0:
            theirs, *labels = map(float, done.stdout.split())
            wrong = naive.misplaced(small.labels, np.array(labels, int))
            race.note(
                f"graph-tool {way} {race.show(theirs)} | misplaces {wrong} | {theirs / ours:.1f}×"
            )


def test_compared_pairs(race):
    def errors(**options):
        inputs = (compared_pairs(10**5, seed) for seed in range(3))
        return [
            unflip.recover(matrix, **options).errors(labels)["misclassification"]
            for labels, matrix in inputs
        ]

    unseen = race.benchmark.pedantic(errors, kwargs={"unlisted": "unseen"})
    race.note(
        f"misclassification {unseen} | with unlisted pairs unlinked {errors(symmetrize='either')}"
    )
