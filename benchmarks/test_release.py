"""Whole trials, rare runs and loading, beside the last release, which is taken from git.

The two take short turns on one core, so that a busy machine slows both alike (Linux).
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

RELEASE = "33a722f"
SERVER = """
import os, sys, time, unflip
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
for line in sys.stdin:
    start = time.perf_counter()
    values = eval(line)
    print(time.perf_counter() - start, *values, flush=True)
"""


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """Gives each side's seconds for an expression, and its values. Each has its own folder."""
    new, old = (tmp_path_factory.mktemp(name) for name in ("new", "old"))
    command = f"git archive {RELEASE} engine | tar -x -C {old}"
    subprocess.run(command, shell=True, check=True, cwd=Path(__file__).parents[1])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    sides = [
        subprocess.Popen([sys.executable, "-c", SERVER], cwd=folder, env=os.environ | more, **pipes)
        for folder, more in ((new, {}), (old, {"PYTHONPATH": str(old / "engine")}))
    ]

    def ask_one(side, code):
        print(code, file=side.stdin, flush=True)
        return [*map(float, side.stdout.readline().split())]

    yield lambda code: np.array([ask_one(side, code) for side in sides])
    for side in sides:
        side.communicate()


def in_turns(race, ask, code, turns, count=1):
    """Notes the medians, and returns each side's values in the last turn."""
    answers = np.array(race.benchmark.pedantic(lambda: [ask(code) for _ in range(turns)]))
    ours, theirs = answers[:, :, 0].T / count
    times = (race.show(np.median(each)) for each in (ours, theirs))
    race.note("{:>9} | release {} | {:.2f}×".format(*times, np.median(theirs / ours)))
    return answers[-1, :, 1:]


@pytest.mark.parametrize(
    ("method", "n", "p", "trials"),
    [
        *(("bernstein", n, "1/n", 2 * 10**6 // n) for n in (30, 1000, 10**6)),
        ("bernstein", 10**5, "log(n)/n", 2),
        *(("bernstein", n, p, 4) for n, p in ((4096, 0.1), (4500, 0.09))),
        *(("bernstein", 16384, p, 1) for p in (0.1, 0.3)),
        *(("bernstein", n, "n^-0.5", 1) for n in (10**4, 30_000)),
        ("genie", 100, 0.35, 3000),
        *(("likelihood", n, 0.1, 3000) for n in (30, 100)),
        *(("likelihood", 2000, p, 25) for p in (0.1, 0.4)),
    ],
)
def test_trial(race, ask, method, n, p, trials):
    code = f"[unflip.sweep({n}, {p!r}, {method=}, {trials=}, jobs=1)[0].wrong_pairs_total]"
    ask(code)
    ours, theirs = in_turns(race, ask, code, 3 if 10**4 < n < 10**5 else 11, trials)
    assert ours == theirs or method == "likelihood"


@pytest.mark.parametrize("cell", ["1600, 0.1, sizes=[3, 7]", "2000, '1/n'"])
def test_importance(race, ask, cell):
    code = f"unflip.sweep({cell}, estimator='importance', trials={{}}, jobs=1, population={{}})"
    ask(f"[{code.format(1, 20)}[0].trials]")
    sides = in_turns(race, ask, f"{code.format(6, 2000)}[0].log10('failure_rate')", 1)
    race.note(", ".join(f"log10 {x:.2f}, width {high - low:.2f}" for x, low, high in sides))


def test_load_results(race, ask):
    rates = [step / 50 for step in range(1, 11)]
    ask(f"[len(unflip.sweep(range(20, 120), {rates}, trials=200, out='cells.csv'))]")
    ours, theirs = in_turns(race, ask, "[unflip.load_results('cells.csv')[0].pair_error_high]", 11)
    assert ours == pytest.approx(theirs)
