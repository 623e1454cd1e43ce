"""Standard tools, through their own libraries (the extra `peers`)."""

import functools
import random
import threading
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.relations.relation import Relation
from unflip.relations.scoring import require_square

BYTES_PER_LINK = 160
_igraph_random = threading.Lock()  # igraph has one generator for the whole process


def to_graph(relation: Relation) -> Any:
    """The relation as an igraph graph."""
    import igraph

    first, second = relation.pairs(bytes_each=BYTES_PER_LINK // 2)
    return igraph.Graph(relation.n, zip(first.tolist(), second.tolist(), strict=True))


def _seeded(find: Callable[[], Any], seed: object) -> Array:
    import igraph

    with _igraph_random:
        igraph.set_random_number_generator(random.Random(repr(seed)))
        try:
            return np.array(find().membership)
        finally:
            igraph.set_random_number_generator(random)


def leiden(graph: Any, seed: object) -> Array:
    """The constant Potts model at resolution 1/2, which is fewest flips."""
    return _seeded(lambda: graph.community_leiden("CPM", resolution=0.5, n_iterations=2), seed)


def leiden_modularity(graph: Any, seed: object) -> Array:
    return _seeded(lambda: graph.community_leiden("modularity", n_iterations=2), seed)


def louvain(graph: Any, seed: object) -> Array:
    return _seeded(graph.community_multilevel, seed)


def modularity(graph: Any, seed: object) -> Array:
    return _seeded(lambda: graph.community_fastgreedy().as_clustering(), seed)


def to_matrix(relation: Relation) -> Any:
    """The relation in float32, dense or sparse as its products are faster."""
    if 16 * relation.links < relation.n**2:
        return relation.to_sparse().astype(np.float32)
    require_square(relation.n, 5, "the relation")
    return relation.to_dense().astype(np.float32)


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _leading(
    times: Callable[[Array], Array], n: int, count: int, tolerance: float, rng: Any
) -> tuple[Array, Array]:
    """The largest eigenvalues of an operator, and their vectors.

    Lanczos's method finds only one copy of a repeated eigenvalue, and equal classes repeat them. So
    it is run again with those found moved out of the way, until it finds none that is larger.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh

    def run(product: Callable[[Array], Array], wanted: int, tol: float) -> tuple[Array, Array]:
        operator, start = LinearOperator((n, n), product, dtype=np.float32), rng.standard_normal(n)
        return eigsh(operator, wanted, which="LA", v0=start.astype(np.float32), tol=tol, rng=rng)

    def rest(vector: Array) -> Array:
        return times(vector) - vectors @ ((values - floor) * (vector @ vectors))

    values, vectors = run(times, count, tolerance)
    for _ in range(count - 1):
        scale, least = abs(values).max(), values.argmin()
        floor = values[least] - np.float32(0.05) * scale
        (value,), vector = run(rest, 1, tolerance)
        if value <= values[least] + tolerance * scale:
            break
        values[least], vectors[:, least] = value, vector[:, 0]
    return values, vectors


def _embed_and_cluster(embed: Callable[[Any], Array], n: int, classes: int, seed: object) -> Array:
    """k-means on the points that `embed` finds with a random generator."""
    from sklearn.cluster import KMeans

    number = random.Random(repr(seed)).getrandbits(32)
    if classes in (1, n):
        return np.arange(n) % classes
    # One thread: sweeps run trials side by side, and sums must not depend on the thread count.
    with _thread_pools().limit(limits=1), warnings.catch_warnings(action="ignore"):
        points = embed(np.random.default_rng(number))
        return KMeans(classes, n_init=3, random_state=number).fit_predict(points)


def spectral(matrix: Any, classes: int, seed: object) -> Array:
    """k-means on the k - 1 leading eigenvectors of the centred matrix."""

    def embed(rng: Any) -> Array:
        if matrix.min() == 1:  # the centred matrix is zero
            return np.zeros((n, 1))
        mean = (matrix @ np.ones(n, np.float32)).mean() / n
        values, vectors = _leading(lambda v: matrix @ v - mean * v.sum(), n, classes - 1, 1e-3, rng)
        return vectors * values

    return _embed_and_cluster(embed, n := matrix.shape[0], classes, seed)


def bethe(matrix: Any, classes: int, seed: object) -> Array:
    """k-means on the k lowest eigenvectors of the Bethe Hessian, (r² - 1)·I - r·A + D."""

    def embed(rng: Any) -> Array:
        degrees = matrix @ np.ones(n, np.float32) - 1
        r = max(degrees @ degrees / max(degrees.sum(), 1) - 1, 1) ** 0.5
        # A shift keeps the wanted values away from 0, as the tolerance is relative.
        diagonal = degrees.max() + r - degrees
        return _leading(lambda v: r * (matrix @ v) + diagonal * v, n, classes, 1e-4, rng)[1]

    return _embed_and_cluster(embed, n := matrix.shape[0], classes, seed)
