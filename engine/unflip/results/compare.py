"""`compare`: methods against a baseline, trial by trial on the same instances."""

import functools
import itertools
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from unflip.analysis.intervals import difference_interval, sign_test
from unflip.analysis.measures import ERRORS, FIGURES
from unflip.arrays import Array
from unflip.checks import one_of
from unflip.files.reading import naming
from unflip.model.settings import Setting
from unflip.results.records import CELL_COLUMNS, Key, parse_key
from unflip.results.rows import setting_columns
from unflip.results.texts import HEAD_LINES, Texts, find_header
from unflip.saving import user_path

Trials = tuple[Array, Array]  # their numbers and their values


@dataclass(frozen=True)
class Comparison:
    """One method against the baseline in one cell, on the trials that both have.

    A win is a trial in which the method did better. `difference` is the mean of the method's figure
    less the baseline's, with its 95% interval. `p_value` is that of the exact two-sided sign test.
    """

    method: str
    baseline: str
    n: int
    p: float | None
    epsilon: float
    sizes: str
    seed: int
    error: str
    trials: int
    wins: int
    ties: int
    losses: int
    difference: float
    difference_low: float
    difference_high: float
    p_value: float
    method_mean: float
    baseline_mean: float
    p_in: float
    p_out: float
    seen: float
    t: float | None
    classes: int | None
    method_version: str
    baseline_version: str


def _blocks(path: Path, error: str) -> Iterator[Any]:
    """The columns that matter, as text, a few thousand rows at a time."""
    with open(path, encoding="utf-8-sig") as file:
        head = list(itertools.islice(file, HEAD_LINES))
    wanted = [*CELL_COLUMNS, "trial", error]
    if not (found := find_header(head, set(wanted))):
        raise ValueError("it is not a records file: write one with unflip sweep --records FILE")
    index, separator, header = found
    with open(path, "rb") as raw:
        raw.seek(max(path.stat().st_size - (1 << 16), 0))
        unfinished = raw.read().rpartition(b"\n")[2].decode(errors="replace")

    def judge_short_row(row: Any) -> str:  # a sweep that is running or was killed leaves one
        return "skip" if row.text == unfinished or not row.text.strip(f" {separator}") else "error"

    if len(head) > index + 1:
        yield from csv.open_csv(
            path,
            csv.ReadOptions(skip_rows=index + 1, column_names=header),
            csv.ParseOptions(delimiter=separator, invalid_row_handler=judge_short_row),
            csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
            ),
        )


def _cell_codes(columns: list[Any]) -> tuple[Array, list[str]]:
    """Each row's cell, as a place in a list of texts. Only rows that start a run are looked at."""
    changes = functools.reduce(pc.or_, (pc.not_equal(each[1:], each[:-1]) for each in columns))
    starts = np.flatnonzero(np.r_[True, changes.to_numpy(zero_copy_only=False)])
    firsts = (pc.utf8_trim_whitespace(each.take(starts)) for each in columns)
    cells = pc.binary_join_element_wise(*firsts, "\n").dictionary_encode()
    lengths = np.diff(starts, append=len(columns[0]))
    return cells.indices.to_numpy().repeat(lengths), cells.dictionary.to_pylist()


def _read_trials(path: Path, error: str) -> dict[Key, Trials]:
    parts, keys = defaultdict(list), dict[str, Key]()
    for block in _blocks(path, error):
        if not (filled := pc.not_equal(pc.utf8_trim_whitespace(block[error]), "")).true_count:
            continue
        *cell, trials, values = (block.filter(filled) if filled.false_count else block).columns
        trials = pc.utf8_trim_whitespace(trials).cast("int64").to_numpy()
        values = pc.replace_substring(pc.utf8_trim_whitespace(values), ",", ".")
        values, (codes, texts) = values.cast("float64").to_numpy(), _cell_codes(cell)
        for code, text in enumerate(texts):
            if text not in keys:
                keys[text] = parse_key(Texts(zip(CELL_COLUMNS, text.split("\n"), strict=True)))
            parts[keys[text]].append((trials[codes == code], values[codes == code]))
    found = {}
    for key, some in parts.items():
        trials, values = map(np.concatenate, zip(*some, strict=True))
        if not np.diff(np.sort(trials)).all():
            raise ValueError(f"it lists a trial of {key[0]} at {key[1]} twice")
        found[key] = trials, values
    return found


def _compare_pair(ours: Trials, theirs: Trials, error: str) -> dict[str, Any] | None:
    _, here, there = np.intersect1d(ours[0], theirs[0], assume_unique=True, return_indices=True)
    if not here.size:
        return None
    values, baseline = ours[1][here], theirs[1][there]
    differences = values - baseline
    lower, higher = int((differences < 0).sum()), int((differences > 0).sum())
    wins, losses = (lower, higher) if error in ERRORS else (higher, lower)
    low, high = difference_interval(differences)
    return {
        **{"trials": here.size, "wins": wins, "ties": here.size - wins - losses, "losses": losses},
        **{"difference": float(differences.mean()), "difference_low": low, "difference_high": high},
        **{"method_mean": float(values.mean()), "baseline_mean": float(baseline.mean())},
        **{"p_value": sign_test(wins, losses), "error": error},
    }


def compare(
    records: str | os.PathLike[str],
    baseline: str | None = None,
    *,
    error: str = "misclassification",
) -> list[Comparison]:
    """Compare each method with a baseline, trial by trial on the same instances.

    Parameters
    ----------
    records
        The file that `sweep` wrote under that name.
    baseline
        The method to beat. Default: the file's first. Of several versions of it the last counts,
        and the others are compared with that.
    error
        One of the three errors, `ari`, `nmi` or `overlap`.

    Returns
    -------
    A `Comparison` for each other method in each cell.

    Examples
    --------
    >>> _ = unflip.sweep(30, 0.1, method=["pivot", "genie"], trials=20, records="trials.csv")
    >>> (row,) = unflip.compare("trials.csv", baseline="pivot")
    >>> row.method, row.wins, row.losses
    ('genie', 20, 0)
    """
    error, path = one_of("error", error, FIGURES), user_path(records)
    with naming(path):
        trials = _read_trials(path, error)
    names = list(dict.fromkeys(method for method, *_ in trials))
    if not names:
        raise ValueError(f"{path} has no trial with a value of {error}")
    chosen = names[0] if baseline is None else str(baseline).strip()
    if (chosen := chosen if chosen in names else chosen.lower()) not in names:
        raise ValueError(f"{path} has no method {baseline!r}: choose from {', '.join(names)}")
    bases: dict[tuple[Setting, int], Key] = {
        (key[1], key[3]): key for key in trials if key[0] == chosen
    }
    comparisons = []
    for key, ours in trials.items():
        method, setting, version, stream = key
        base = bases.get((setting, stream), key)
        if base != key and (figures := _compare_pair(ours, trials[base], error)):
            versions: dict[str, Any] = {"method_version": version, "baseline_version": base[2]}
            comparisons.append(
                Comparison(method, chosen, **setting_columns(setting) | figures | versions)
            )
    if not comparisons:
        raise ValueError(f"{path} has no other method that ran on the same instances as {chosen}")
    return comparisons
