"""The spectral peers: SciPy's eigenvectors, and then scikit-learn's k-means."""

import functools
import random
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.methods.base import METHODS, TOLD_CLASSES, Context, Found, Method
from unflip.models.base import Model
from unflip.relations.relation import Relation
from unflip.relations.scoring import require_square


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


@dataclass(frozen=True, kw_only=True)
class SpectralPeer(Method):
    version, told = "2", ("classes",)
    libraries, slowness = ("sklearn", "scipy"), 300

    classes: int | None = TOLD_CLASSES.field()

    @staticmethod
    def convert(relation: Relation) -> Any:
        """In float32, dense or sparse as its products are faster."""
        if 16 * relation.links < relation.n**2:
            return relation.to_sparse().astype(np.float32)
        require_square(relation.n, 5, "the relation")
        return relation.to_dense().astype(np.float32)

    def extra_bytes(self, model: Model, storage: str) -> float:
        return min(5 * model.n**2, 80 * model.expected_links)

    def embed(self, matrix: Any, n: int, classes: int, rng: Any) -> Array:
        """A point for each item."""
        raise NotImplementedError

    def find(self, converted: Any, context: Context) -> Found:
        from sklearn.cluster import KMeans

        n, classes = converted.shape[0], context.told["classes"]
        number = random.Random(repr(context.seed)).getrandbits(32)
        if classes in (1, n):
            return Found(np.arange(n) % classes)
        # One thread: sweeps run trials side by side, and sums must not depend on the thread count.
        with _thread_pools().limit(limits=1), warnings.catch_warnings(action="ignore"):
            points = self.embed(converted, n, classes, np.random.default_rng(number))
            return Found(KMeans(classes, n_init=3, random_state=number).fit_predict(points))


@METHODS.add
class Spectral(SpectralPeer):
    """The k - 1 leading eigenvectors of the centred matrix."""

    name = "spectral"

    def embed(self, matrix: Any, n: int, classes: int, rng: Any) -> Array:
        if matrix.min() == 1:  # the centred matrix is zero
            return np.zeros((n, 1))
        mean = (matrix @ np.ones(n, np.float32)).mean() / n
        values, vectors = _leading(lambda v: matrix @ v - mean * v.sum(), n, classes - 1, 1e-3, rng)
        return vectors * values


@METHODS.add
class Bethe(SpectralPeer):
    """The k lowest eigenvectors of the Bethe Hessian, (r² - 1)·I - r·A + D."""

    name = "bethe"

    def embed(self, matrix: Any, n: int, classes: int, rng: Any) -> Array:
        degrees = matrix @ np.ones(n, np.float32) - 1
        r = max(degrees @ degrees / max(degrees.sum(), 1) - 1, 1) ** 0.5
        # A shift keeps the wanted values away from 0, as the tolerance is relative.
        diagonal = degrees.max() + r - degrees
        return _leading(lambda v: r * (matrix @ v) + diagonal * v, n, classes, 1e-4, rng)[1]
