"""Whole matrices of scores, and of recovered rows, from either storage."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.jit.compiling import kernel, unsigned
from unflip.jit.team import Team
from unflip.memory import require_memory
from unflip.relations.rows import (
    Rows,
    open_row,
    prepare,
    reset,
    row_item,
    row_levels,
    row_members,
    row_score,
)
from unflip.relations.sparse.blocks import empty_entries


def prepare_rows(rows: Sequence[Rows], team: Team, seconds: float) -> None:
    """Make each thread's rows ready to open, in about `seconds` at most."""
    parts = max(reset(own) for own in rows)
    team.share(lambda worker, *span: prepare(rows[worker], *span), parts, seconds, 1)


@kernel
def _write_scores(rows: Rows, out: Array, start: int, stop: int) -> None:
    for place in range(start, stop):
        x = row_item(rows, place)
        open_row(rows, x, place)
        for y in range(out.shape[1]):
            out[unsigned(x), y] = row_score(rows, x, y)


@kernel
def _write_rows(rows: Rows, thresholds: Array, out: Array, start: int, stop: int) -> None:
    for place in range(start, stop):
        x = row_item(rows, place)
        open_row(rows, x, place)
        threshold = thresholds[x]
        for y in range(out.shape[1]):
            out[unsigned(x), y] = row_score(rows, x, y) >= threshold


def dense_scores(rows: Sequence[Rows], team: Team, seconds: float) -> Array:
    """S, as n × n integers."""
    n = rows[0].reference.size
    prepare_rows(rows, team, seconds)
    out = np.empty((n, n), np.int32)
    team.share(lambda worker, *span: _write_scores(rows[worker], out, *span), n, seconds)
    return out


def dense_rows(rows: Sequence[Rows], team: Team, seconds: float, thresholds: Array) -> Array:
    """S[x] >= thresholds[x], for every x."""
    n = thresholds.size
    prepare_rows(rows, team, seconds)
    out = np.empty((n, n), bool)
    team.share(lambda worker, *span: _write_rows(rows[worker], thresholds, out, *span), n, seconds)
    return out


def require_square(n: int, bytes_each: int, what: str) -> None:
    """Refuse an n × n array that will not fit."""
    require_memory(bytes_each * n * n, f"{what}, as a {n:,} × {n:,} array,")


@kernel
def _count_nonzero(rows: Rows, counts: Array, start: int, stop: int) -> None:
    for place in range(start, stop):
        x = row_item(rows, place)
        open_row(rows, x, place)
        last = row_levels(rows, x) - 1
        last -= rows.levels.scores[last] == 0
        counts[x] = rows.levels.ranks[last] if last >= 0 else 0


@kernel
def _write_nonzero(
    rows: Rows, indptr: Array, indices: Array, data: Array, start: int, stop: int
) -> None:
    for place in range(start, stop):
        x = row_item(rows, place)
        if indptr[x] < indptr[x + 1]:
            open_row(rows, x, place)
            row_members(rows, x, 1, indices[indptr[x] : indptr[x + 1]])
            for entry in range(indptr[x], indptr[x + 1]):
                data[unsigned(entry)] = row_score(rows, x, indices[unsigned(entry)])


def sparse_scores(rows: Sequence[Rows], team: Team, seconds: float) -> Any:
    """S, as a SciPy CSR array. Its entries are counted before any memory is taken for them."""
    from scipy.sparse import csr_array

    n = rows[0].reference.size
    prepare_rows(rows, team, seconds)
    counts = np.zeros(n + 1, np.int32)
    team.share(lambda worker, *span: _count_nonzero(rows[worker], counts[1:], *span), n, seconds)
    indices = empty_entries(int(counts.sum(dtype=np.int64)), "the sparse matrix of scores", 8)
    indptr, data = np.cumsum(counts, dtype=np.int32), np.empty_like(indices)
    team.share(
        lambda worker, *span: _write_nonzero(rows[worker], indptr, indices, data, *span),
        n,
        seconds + 2e-9 * data.size,
    )
    return csr_array((data, indices, indptr), shape=(n, n))
