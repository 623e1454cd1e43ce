"""Inputs that the sampler's model does not give."""

import numpy as np
from scipy import sparse


def small_classes(n, seed=0):
    """Shuffled classes of 2 to 20 items, with 10% of links missing and n / 10 false ones."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(n), rng.integers(2, 21, n))[:n])
    members = sparse.csr_array((np.ones(n, bool), (np.arange(n), labels)))
    true = sparse.triu(members @ members.T, 1)
    kept = rng.random(true.nnz) > 0.1
    ends = np.hstack([[true.row[kept], true.col[kept]], rng.integers(n, size=(2, n // 10))])
    upper = sparse.csr_array((np.ones(ends.shape[1], bool), ends.astype(np.int32)), shape=(n, n))
    return labels, upper + upper.T


def compared_pairs(n, seed=0):
    """The same classes. Half of their pairs are compared, and as many others; 5% are answered
    wrongly. Returns the labels, and a matrix that stores each answer."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(n), rng.integers(2, 21, n))[:n])
    members = sparse.csr_array((np.ones(n, bool), (np.arange(n), labels)))
    true = np.array(sparse.triu(members @ members.T, 1).coords)
    true = true[:, rng.random(true.shape[1]) < 0.5]
    ends = np.unique(np.sort(np.hstack([true, rng.integers(n, size=true.shape)]), axis=0), axis=1)
    same = (labels[ends[0]] == labels[ends[1]]) ^ (rng.random(ends.shape[1]) < 0.05)
    return labels, sparse.coo_array((same.astype(np.int8), tuple(ends)), shape=(n, n))
