"""Whole trials beside earlier releases, which are taken from git."""

import os
import subprocess
from pathlib import Path

import pytest

import baselines

TIMER = """
import time, unflip
def run(trials):
    start = time.perf_counter()
    (row,) = unflip.sweep({n}, {p!r}, method={method!r}, trials=trials, jobs=1)
    return (time.perf_counter() - start) / trials, row.wrong_pairs_total
unflip.sweep(min({n}, 1000), {p!r}, method={method!r}, trials=100, jobs=1)
print(*min(run({trials}) for _ in range({runs})))
"""
RARE_TIMER = """
import time, unflip
(row,) = unflip.sweep({cell}, estimator="importance", trials=6, jobs=1)
value, low, high = row.log10("failure_rate")
print(row.seconds, value, high - low)
"""
LOAD_TIMER = """
import time, unflip
unflip.sweep(range(20, 120), [step / 50 for step in range(1, 11)], trials=200, out={path!r})
def load():
    start = time.perf_counter()
    unflip.load_results({path!r})[0].misclassification_high
    return time.perf_counter() - start
print(min(load() for _ in range(5)))
"""
ONLY_LATEST = pytest.mark.parametrize("released", ["33a722f"], ids=["0.2.0"], indirect=True)


@pytest.fixture(scope="module", params=["cfe91a9", "33a722f"], ids=["0.1.0", "0.2.0"])
def released(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    command = f"git archive {request.param} engine | tar -x -C {folder}"
    subprocess.run(command, shell=True, check=True, cwd=Path(__file__).parents[1])
    return os.environ | {"PYTHONPATH": str(folder / "engine")}


def in_turns(race, code, old_code, released, turns=3):
    """What each side printed in its fastest turn, of which the first number is its time."""

    def run():
        sides = (code, os.environ), (old_code, released)
        return [[*map(float, baselines.python("-c", x, env=env).split())] for x, env in sides]

    ours, theirs = map(
        min, zip(*race.benchmark.pedantic(lambda: [run() for _ in range(turns)]), strict=True)
    )
    race.note(
        f"{race.show(ours[0]):>9} | release {race.show(theirs[0])} | {theirs[0] / ours[0]:.2f}×"
    )
    return ours, theirs


@pytest.mark.parametrize(
    ("method", "n", "p", "trials"),
    [
        *(("bernstein", n, "1/n", 10**7 // n) for n in (30, 1000, 10**6)),
        ("bernstein", 10**5, "log(n)/n", 3),
        *(
            ("bernstein", n, p, 1 + 8 * (n < 5000))
            for n, p in ((4096, 0.1), (16384, 0.1), (16384, 0.3))
        ),
        *(("bernstein", n, "n^-0.5", 2) for n in (10**4, 30_000)),
        ("genie", 100, 0.35, 3000),
        *(("likelihood", n, 0.1, 3000) for n in (30, 100)),
        *(("likelihood", 2000, p, 50) for p in (0.1, 0.4)),
        ("bernstein", 4500, 0.09, 9),
    ],
)
def test_trial(race, released, method, n, p, trials):
    code = TIMER.format(n=n, p=p, method=method, trials=trials, runs=1 if 10**4 < n < 10**5 else 3)
    ours, theirs = in_turns(race, code, code, released)
    assert ours[1] == theirs[1] or method == "likelihood"


@ONLY_LATEST
@pytest.mark.parametrize("cell", ["1600, 0.1, sizes=[3, 7]", "2000, '1/n'"])
def test_importance(race, released, cell):
    """The time that an interval needs goes as the square of its width, so both are given."""
    code = RARE_TIMER.format(cell=cell)
    sides = in_turns(race, code, code, released, turns=1)
    race.note(", ".join("log10 {1:.2f}, width {2:.2f}".format(*each) for each in sides))


@ONLY_LATEST
def test_load_results(race, released, tmp_path):
    new, old = (LOAD_TIMER.format(path=str(tmp_path / name)) for name in ("new.csv", "old.csv"))
    in_turns(race, new, old, released)
