"""Print the check of importance sampling in docs/rare-failures.md, on cells drawn at random.

Usage: importance_table.py [SEED [CELLS [FILE]]], where FILE keeps the references.
"""

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import brentq

import unflip

SIZES = [None, None, [1, 1], [3, 7], [1, 2], [1, 1, 1], [2, 3, 5], [1, 1, 1, 1]]
KINDS = ["bernstein/plain", "genie/exact", "bernstein/splitting", "likelihood/plain"]


def p_for_failure_rate(cell: dict[str, Any], rate: float) -> float:
    """Lower p until a few thousand trials fail less often than this."""
    p = 0.4
    while unflip.sweep(**cell, p=p, trials=int(6 / rate), failures=6)[0].failures == 6:
        p *= 0.93
    return float(f"{p:.3g}")


def draw_cell(rng: np.random.Generator, method: str, reference: str) -> dict[str, Any]:
    sizes = SIZES[rng.integers(2 if reference == "exact" else 0, len(SIZES))]
    cell = {"method": method, "sizes": sizes, "seed": int(rng.integers(10**6))}
    if sizes is None:
        cell["epsilon"] = float(rng.choice([0.2, 0.25, 0.3, 0.4]))
    if reference == "exact":
        n, depth = sum(sizes) * int(rng.integers(100, 600) / sum(sizes)), rng.uniform(15, 60)
        items = [n * size // sum(sizes) for size in sizes]
        p = brentq(lambda p: unflip.genie_error(items, p, log=True) + depth, 1e-9, 0.49)
        return cell | {"n": n, "p": float(f"{p:.3g}"), "items": items}
    if reference == "splitting":
        n = int(rng.integers(70, 100))
        return cell | {"n": n, "p": float(f"{rng.uniform(0.5, 1.5) / n:.3g}")}
    cell["n"] = int(rng.integers(40, 80))
    return cell | {"p": p_for_failure_rate(cell, 5e-3)}


def compare(seed: int, count: int, out: str | None) -> Iterator[tuple[str, bool, float]]:
    rng = np.random.default_rng(seed)
    for index in range(count):
        method, kind = KINDS[index % len(KINDS)].split("/")
        cell = draw_cell(rng, method, kind)
        if kind == "exact":
            truth = unflip.genie_error(cell.pop("items"), cell["p"], log=True) / math.log(10)
        else:
            effort = {"trials": 4 * 10**6, "failures": 8000 if method == "bernstein" else 400}
            effort = effort if kind == "plain" else {"trials": 12}
            truth = unflip.sweep(**cell, **effort, estimator=kind, out=out)[0]
            truth = truth.log10_misclassification
        (row,) = unflip.sweep(**cell, estimator="importance")
        value, low, high = row.log10("misclassification")
        held = not row.unreliable and low <= truth <= high
        shown = row.unreliable or f"{value:.2f} ({low:.2f}, {high:.2f})"
        setting = f"{row.n} | {row.p:g} | {row.sizes or f'random, {row.epsilon:g}'}"
        line = f"| {method} | {setting} | {truth:.2f} ({kind}) | {shown}{'' if held else ' ✗'} |"
        yield line, held, 0.0 if row.unreliable else abs(value - truth)


if __name__ == "__main__":
    seed, count, out = [*sys.argv[1:], *["7", "32", None][len(sys.argv) - 1 :]]
    print("| method | n | p | sizes | reference | importance |\n" + "|---" * 6 + "|")
    results = []
    for line, *result in compare(int(seed), int(count), out):
        print(line, flush=True)
        results.append(result)
    held, gaps = np.array(results).T
    print(f"\n{held.sum():.0f} of {held.size} hold; the worst is off by {10 ** gaps.max():.2f}×")
