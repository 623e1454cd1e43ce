"""Partitions as arrays of labels: listing their classes, and numbering them."""

from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import kernel, unsigned


@kernel
def group_items(labels: Array, classes: int, starts: Array, members: Array) -> None:
    """Counting sort: class c is then members[starts[c]:starts[c + 1]], in index order."""
    for label in range(classes + 1):
        starts[label] = 0
    for item in range(labels.size):
        starts[unsigned(labels[item])] += 1
    for label in range(classes):
        starts[label + 1] += starts[label]
    for item in range(labels.size - 1, -1, -1):
        label = unsigned(labels[unsigned(item)])
        starts[label] -= 1
        members[unsigned(starts[label])] = item


def class_members(labels: Array, classes: int) -> tuple[Array, Array]:
    """The `starts` and `members` of `group_items`."""
    starts, members = np.empty(classes + 1, np.int32), np.empty(labels.size, np.int32)
    group_items(labels, classes, starts, members)
    return starts, members


@kernel
def number_in_order(labels: Array, numbers: Array, result: Array) -> None:
    """`numbers` is scratch, with room for every label."""
    classes = 0
    for label in labels:
        numbers[label] = -1
    for item in range(labels.size):
        if numbers[labels[item]] < 0:
            numbers[labels[item]] = classes
            classes += 1
        result[item] = numbers[labels[item]]


def renumber(labels: Array) -> Array:
    """The same partition, with classes numbered from 0 in the order of their first items."""
    if labels.dtype.kind not in "iu" or labels.min() < 0 or labels.max() > 2 * labels.size:
        labels = np.unique(labels, return_inverse=True)[1]
    result = labels.astype(np.int32)
    number_in_order(result, np.empty(int(result.max()) + 1, np.int64), result)
    return result


def checked_labels(answer: Any, n: int, giver: str) -> Array:
    """One label for each item, as an array."""
    labels = np.asarray(answer)
    if labels.shape != (n,):
        shape = f"shape {labels.shape}" if labels.ndim else f"a {type(answer).__name__}"
        raise ValueError(f"{giver} must give one label for each of {n} items, not {shape}")
    if labels.dtype.kind == "O":
        labels = np.array(labels.tolist())
    whole = labels.dtype.kind == "f" and np.isfinite(labels).all() and not (labels % 1).any()
    if labels.dtype.kind not in "biuUS" and not whole:
        raise ValueError(f"{giver}'s labels must be whole numbers or strings, with none missing")
    return labels
