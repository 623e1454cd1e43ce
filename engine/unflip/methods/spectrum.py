"""A first guess at a few large classes, and at their number, from the Bethe Hessian.

With W the centred relation and V each item's variance, the Hessian is r² - r·W + V, at the edge r
of the noise. It has a negative direction for each class but one (Saade, Krzakala and Zdeborová,
2014). Those directions grow fastest along walks that do not turn back: X' = W·X - V·(the X before).
"""

import math

import numpy as np

from unflip.arrays import Array
from unflip.methods.search import Search
from unflip.relations.products import Product

MOST_COUNTED = 128  # classes
_WIDTHS = (6, 16, 48, MOST_COUNTED + 8)
_SPARE = 3  # columns, beside those that are sought
_LLOYD_ROUNDS = 8


def _whitening(columns: Array) -> Array:
    """What makes these columns orthonormal."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    return vectors / np.sqrt(np.maximum(values, 1e-13 * values[-1] + 1e-300)) @ vectors.T


class Spectrum:
    def __init__(self, search: Search, products: list[Product]) -> None:
        self.search, self._products, self._kept = search, products, np.zeros((search.n, 0))
        density, layers = search.links / max(search.seen, 1), search.relation._layers
        if len(layers) == 1:
            self._weights, self._rest = [1.0], density
            step = max(1 - 2 * density, 0)
            squares = (1 - 2 * density) * layers[0]._degrees + (search.n - 1) * density**2
        else:
            self._weights, self._rest = [1 - density, -density], 0.0
            step = density * (1 - density)
            squares = (1 - density) ** 2 * layers[0]._degrees + density**2 * layers[1]._degrees
        self._variances = (squares - step)[:, None]
        growth = float(squares @ (squares - step)) / max(float(squares.sum()), 1e-9)
        self._edge = math.sqrt(max(growth, step, 1e-9))
        self._degrees = (
            layers[0]._degrees / (2 * search.links) if search.state.masses.size else None
        )

    def _times(self, columns: Array) -> Array:
        """W @ columns."""
        out = sum(
            w * times(columns) for w, times in zip(self._weights, self._products, strict=True)
        )
        if self._degrees is not None:
            return out - np.outer(self._degrees, 2 * self.search.links * self._degrees @ columns)
        return out - self._rest * (columns.sum(axis=0) - columns)

    def _seek(self, width: int, enough: int) -> int:
        """Keep this many orthonormal directions, lowest first. Returns how many are negative."""
        n, edge, counts = self.search.n, self._edge, [0, 0]
        now = self.search.random(n * width).reshape(n, width) - 0.5
        before, steps = np.zeros_like(now), 4 * round(2 + 0.8 * math.log(n))
        for step in range(1, steps + 1):
            self.search.team.check()
            whitening = _whitening(now)
            now, before = now @ whitening, before @ whitening
            after = self._times(now)
            if step % 4 == 0:
                values, turn = np.linalg.eigh(now.T @ (self._variances * now - edge * after))
                negative = int((values < -1.0001 * edge**2).sum())
                steady = width > _WIDTHS[0] and counts[-2] == negative > 0
                if counts[-1] >= enough or steady or step == steps:
                    break
                counts.append(negative)
            now, before = after - self._variances * before, now
        self._kept = now @ turn
        return negative

    def count_classes(self, most: float) -> int | None:
        """As many as show, and at least two. None if there are too many to count."""
        for width in _WIDTHS:
            if (negative := self._seek(min(width, self.search.n), width - 1)) < width - 1:
                return max(negative, 1) + 1
            if width >= most:
                break
        return None

    def labels(self, classes: int) -> Array:
        if self._kept.shape[1] < classes - 1:
            self._seek(min(classes - 1 + _SPARE, self.search.n), classes - 1)
        return _cluster(self._kept[:, : classes - 1])


def _cluster(directions: Array) -> Array:
    """k-means on the sphere, from the points that are furthest from each other's span."""
    n, classes = len(directions), directions.shape[1] + 1
    points = np.column_stack([np.full(n, n**-0.5), directions])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    # Items near the origin are noise, so centres start from those that are not.
    weights = np.sqrt(np.minimum((directions**2).sum(axis=1) * n / (classes - 1), 1))
    left, basis, centres = np.ones(n), np.zeros((classes, classes)), np.empty((classes, classes))
    for label in range(classes):
        centres[label] = points[(left * weights).round(9).argmax()]
        new = centres[label] - basis.T @ (basis @ centres[label])
        basis[label] = new / max(np.linalg.norm(new), 1e-9)
        left -= (points @ basis[label]) ** 2
    for _ in range(_LLOYD_ROUNDS):
        labels = (points @ centres.T).round(9).argmax(axis=1)
        sums = np.column_stack([np.bincount(labels, each, classes) for each in points.T])
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        centres = np.where(lengths > 0, sums / np.maximum(lengths, 1e-9), centres)
    return labels
