"""A first guess at a few large classes, and at their number, from the Bethe Hessian.

With W the centred relation and V each item's variance, the Hessian is r² - r·W + V, at the edge r
of the noise. It has a negative direction for each class but one (Saade, Krzakala and Zdeborová,
2014). Those directions grow fastest along walks that do not turn back: X' = W·X - V·(the X before).
"""

import math

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import kernel
from unflip.methods.search.local import Search
from unflip.relations.products import Product

MOST_COUNTED = 128  # classes
FEW_CLASSES = 15  # up to which the spectrum costs less than climbing does on sparse links
_WIDTHS = (6, FEW_CLASSES + 1, 48, MOST_COUNTED + 8)
_LOOK = 4  # steps between counts of the negative directions
_SPARE = 3  # columns, beside those that are sought
_LLOYD_ROUNDS = 8
_LLOYD_POINTS = 500  # for each class, to fit the centres on


def _whitening(columns: Array) -> Array:
    """What makes these columns orthonormal."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    if values[-1] < 1e-100:  # the walks have died out, as when there are no links
        return np.eye(values.size)
    return vectors / np.sqrt(np.maximum(values, 1e-13 * values[-1])) @ vectors.T


@kernel
def _start_step(
    now: Array, before: Array, own: float, variances: Array, shares: Array, totals: Array
) -> None:
    """Turn `before` into all of the next step but the sums over listed pairs."""
    for x in range(len(now)):
        for column in range(totals.size):
            centring = own * now[x, column] - shares[x] * totals[column]
            before[x, column] = centring - variances[x] * before[x, column]


class Spectrum:
    """`negative` is how many of the directions that are kept stand out from the noise."""

    def __init__(self, search: Search, products: list[Product]) -> None:
        self.search, self._products = search, products
        self._kept, self.negative = np.zeros((search.n, 0)), 0
        density, layers = search.links / max(search.seen, 1), search.relation.layers
        # W is the weighted sum of the layers, plus `own`·I, less scale·shares·sharesᵀ.
        if len(layers) == 1:
            self._weights, self._own = [1.0], density
            step = max(1 - 2 * density, 0)
            squares = (1 - 2 * density) * layers[0].degrees + (search.n - 1) * density**2
        else:
            self._weights, self._own = [1 - density, -density], 0.0
            step = density * (1 - density)
            squares = (1 - density) ** 2 * layers[0].degrees + density**2 * layers[1].degrees
        self._shares, self._scale = np.ones(search.n), self._own
        if search.state.masses.size:
            self._shares, self._scale = layers[0].degrees.astype(float), 0.5 / search.links
            self._own = 0.0
        self._variances = squares - step
        growth = float(squares @ self._variances) / max(float(squares.sum()), 1e-9)
        self._edge = math.sqrt(max(growth, step, 1e-9))

    def _step(self, now: Array, before: Array) -> Array:
        """W·now - V·before, in the place of `before`."""
        totals = self._scale * (self._shares @ now)
        _start_step(now, before, self._own, self._variances, self._shares, totals)
        for weight, times in zip(self._weights, self._products, strict=True):
            times(now if weight == 1 else weight * now, out=before)
        return before

    def _seek(self, width: int, enough: int) -> None:
        """Keep this many orthonormal directions, lowest first."""
        n, edge, counts = self.search.n, self._edge, [0, 0]
        now = self.search.random(n * width).reshape(n, width) - 0.5
        before, steps = np.zeros_like(now), _LOOK * round(2 + 0.8 * math.log(n))
        for step in range(1, steps + 1):
            self.search.team.check()
            if step % 2 == 0:
                whitening = _whitening(now)
                now, before = now @ whitening, before @ whitening
            if step % _LOOK:
                now, before = self._step(now, before), now
                continue
            hessian = now.T @ (self._variances[:, None] * (now - edge * before))
            now, before = self._step(now, before), now
            values, turn = np.linalg.eigh(hessian - edge * (before.T @ now))
            self.negative = int((values < -1.0001 * edge**2).sum())
            steady = width > _WIDTHS[0] and counts[-2] == self.negative > 0
            if counts[-1] >= enough or steady:
                break
            counts.append(self.negative)
        self._kept = before @ turn

    def count_classes(self, most: float) -> int | None:
        """As many as show, and at least two. None if there are too many to count.

        Asked again with a higher `most`, it goes on from where it was.
        """
        for width in _WIDTHS:
            if self._kept.shape[1] < min(width, self.search.n):
                self._seek(min(width, self.search.n), width - 1)
            if self.negative < width - 1:
                return max(self.negative, 1) + 1
            if width >= most:
                break
        return None

    def labels(self, classes: int) -> Array:
        if self._kept.shape[1] < classes - 1:
            self._seek(min(classes - 1 + _SPARE, self.search.n), classes - 1)
        return _cluster(self._kept[:, : classes - 1])


def _nearest(points: Array, centres: Array) -> Array:
    """For each column of `points`. Rounded, so that no processor's last bit breaks a tie."""
    return (points.T @ centres.T).round(9).argmax(axis=1)


def _cluster(directions: Array) -> Array:
    """k-means on the sphere, from the points that are furthest from each other's span."""
    n, classes = len(directions), directions.shape[1] + 1
    squares = np.einsum("ij,ij->i", directions, directions)
    points = np.vstack([np.full(n, n**-0.5), directions.T]) / np.sqrt(squares + 1 / n)
    # Items near the origin are noise, so centres start from those that are not.
    weights = np.sqrt(np.minimum(squares * n / (classes - 1), 1))
    left, basis, centres = np.ones(n), np.zeros((classes, classes)), np.empty((classes, classes))
    for label in range(classes):
        centres[label] = points[:, (left * weights).round(9).argmax()]
        new = centres[label] - basis.T @ (basis @ centres[label])
        basis[label] = new / max(np.linalg.norm(new), 1e-9)
        left -= (basis[label] @ points) ** 2
    some = points[:, :: 1 + n // (_LLOYD_POINTS * classes)].copy()
    for _ in range(_LLOYD_ROUNDS - 1):
        labels = _nearest(some, centres)
        sums = np.column_stack([np.bincount(labels, each, classes) for each in some])
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        centres = np.where(lengths > 0, sums / np.maximum(lengths, 1e-9), centres)
    return _nearest(points, centres)
