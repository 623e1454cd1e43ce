"""What users would otherwise write: vectorised NumPy, SciPy and pandas."""

import subprocess
import sys

import numpy as np

import naive


def sample(rng, n, p, epsilon=0.3):
    smallest = naive.min_class_size(n, epsilon)
    classes = rng.integers(2, n // smallest + 1)
    places = n - classes * smallest + classes - 1
    bars = np.sort(rng.choice(places, classes - 1, replace=False))
    sizes = smallest - 1 + np.diff(bars, prepend=-1, append=places)
    labels = rng.permutation(np.repeat(np.arange(classes), sizes))
    noise = np.triu(rng.random((n, n), np.float32) < p, 1)
    return labels, naive.same_class(labels) ^ noise ^ noise.T


def scores(relation):
    links = relation.astype(np.float32)
    np.fill_diagonal(links, 0)
    return links @ links.T


def recover(relation, p, epsilon):
    """`bernstein` in float32, with its rows and labels."""
    n, values = len(relation), scores(relation)
    ordered, cuts = np.sort(values, axis=1)[:, ::-1], naive.cuts("bernstein", n, epsilon)
    mean, var = (part.astype(np.float32) for part in naive.moments(cuts, n, p, epsilon))
    t = mean - (ordered[:, cuts[0] - 1 : cuts[-1]] - ordered[:, cuts[0] : cuts[-1] + 1])
    size = abs(t)
    winners = cuts[0] - 1 + (t * size / (2 * var + size * (2 / 3))).argmin(axis=1)
    rows = values >= ordered[np.arange(n), winners][:, None]
    return rows, naive.pivot(rows)


def trials(count, n, p, epsilon=0.3):
    rng = np.random.default_rng(0)
    for _ in range(count):
        truth, relation = sample(rng, n, p, epsilon)
        rows, labels = recover(relation, p, epsilon)
        if naive.wrong_pairs(truth, rows):
            naive.misplaced(truth, labels)


def python(*arguments, **options):
    """Run Python in a new process, and return what it printed."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def peak_gib(code):
    """The most memory that a new process holds while it runs this (Linux)."""
    report = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    return int(python("-c", f"import unflip\n{code}\n{report}").split()[-1]) / 2**20
