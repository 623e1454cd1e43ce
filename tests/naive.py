"""A plain NumPy oracle, straight from the definitions. It imports nothing of unflip."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment


def min_class_size(n, epsilon):
    return math.ceil(epsilon * n * (1 - 1e-12))


def same_class(labels):
    return np.equal.outer(labels, labels)


def scores(relation):
    """Of one relation, or of a stack of them; `thresholds` takes either too."""
    identity = np.eye(np.shape(relation)[-1])
    a = np.where(identity, 1.0, np.asarray(relation, float))
    return (a @ a - 2 * a + identity).astype(np.int64)


def moments(m, n, p, epsilon):
    mean = (m - 2) - (3 * m + epsilon * n - 6) * p + (2 * n - 4) * p**2
    var = (
        (m - 2) * (3 * p - 9 * p**2 + 10 * p**3 - 4 * p**4)
        + n * (p - 3 * p**2 + 6 * p**3 - 4 * p**4)
        + (n - m - epsilon * n) * (2 * p**2 - 2 * p**3)
    )
    return mean, var


def exponents(m, gap, n, p, epsilon):
    mean, var = moments(m, n, p, epsilon)
    t = mean - gap
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(t == 0, 0.0, t * abs(t) / (2 * var + 2 * abs(t) / 3)), t


def cuts(method, n, epsilon):
    if method == "thesis":
        return np.arange(max(1, round(epsilon * n)), n)
    size = min_class_size(n, epsilon)
    return np.arange(size, n - size + 1)


def thresholds(s, method, p, epsilon):
    n = s.shape[-1]
    ordered = -np.sort(-s)
    m = cuts(method, n, epsilon)
    e, t = exponents(m, ordered[..., m - 1] - ordered[..., m], n, p, epsilon)
    if method == "thesis":
        e = np.where(t < 0, np.inf, e)
    winner = np.where(np.isinf(e.min(axis=-1)), 1, m[e.argmin(axis=-1)])
    return np.take_along_axis(ordered, winner[..., None] - 1, -1)[..., 0]


def pivot(rows):
    labels = np.full(len(rows), -1)
    for x in range(len(rows)):
        if labels[x] < 0:
            labels[rows[x] & (labels < 0)] = labels.max() + 1
    return labels


def recover(relation, method, p, epsilon):
    """The thresholds, the rows and the labels."""
    s = scores(relation)
    found = thresholds(s, method, p, epsilon)
    rows = s >= found[:, None]
    return found, rows, pivot(rows)


def misplaced(truth, labels):
    table = np.zeros((truth.max() + 1, labels.max() + 1), int)
    np.add.at(table, (truth, labels), 1)
    return len(truth) - int(table[linear_sum_assignment(table, maximize=True)].sum())


def wrong_pairs(truth, rows):
    wrong = rows != same_class(truth)
    return int(wrong.sum() - wrong.trace())


def flips(relation, labels):
    return wrong_pairs(labels, np.asarray(relation, bool)) // 2


def noisy(rng, labels, p):
    noise = np.triu(rng.random((len(labels), len(labels))) < p, 1)
    return same_class(labels) ^ noise ^ noise.T


def partitions(n):
    """Every partition of n items, as labels."""
    found = [[0]]
    for _ in range(n - 1):
        found = [[*labels, new] for labels in found for new in range(max(labels) + 2)]
    return np.array(found)


def largest_safe_degree(n, p, epsilon):
    """d* of the proved bound, or None."""
    m = cuts("bernstein", n, epsilon)
    safe = [
        d
        for d in range(n)
        if m[0] - 2 - 3 * d > 0
        and exponents(m, m - 2 - 3 * d, n, p, epsilon)[0].max()
        < exponents(m, 2 * d + 1, n, p, epsilon)[0].min()
    ]
    return max(safe, default=None)
