"""Print how `likelihood` and `belief` do on settings drawn at random (docs/comparison.md).

Usage: methods_grid.py [SEED [SETTINGS [FILE]]], where FILE keeps the peers' results.
"""

import math
import sys
from typing import Any

import numpy as np
from scipy.optimize import brentq

import unflip

UNTOLD, TOLD = ["leiden", "leiden-modularity", "louvain", "modularity"], ["spectral", "bethe"]


def between(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def draw_setting(rng: np.random.Generator) -> dict[str, Any]:
    """Half are dense, with an error exponent of 1 to 14. Half have 3 to 40 links for each item."""
    dense = rng.random() < 0.5
    n = round(between(rng, 20, 3000 if dense else 10**5))
    k = round(between(rng, 2, n / 5 if rng.random() < 0.5 else min(n / 5, 20)))
    if dense:
        p_out, exponent = between(rng, 0.02, 0.5), between(rng, 1, 14)

        def excess(p_in: float) -> float:
            return (
                -unflip.least_misclassification(n, k, p_in=p_in, p_out=p_out, log=True) - exponent
            )

        p_in = brentq(excess, p_out, 0.97) if excess(0.97) > 0 else 0.97
    else:
        degree, share = min(between(rng, 3, 40), n / 4), rng.uniform(0.3 + 0.7 / k, 0.97)
        p_in = min(share * degree / (n / k - 1), 0.95)
        p_out = min((1 - share) * degree / (n - n / k), p_in / 2)
    sizes = rng.integers(3, 13, k).tolist() if rng.random() < 0.5 else [1] * k
    rates = {"p_in": float(f"{p_in:.3g}"), "p_out": float(f"{p_out:.3g}")}
    return {"n": n, "sizes": sizes, **rates, "seed": int(rng.integers(10**6))}


def calibration(model: dict[str, Any], method: str, trials: int) -> np.ndarray:
    """Up to 2,000 items' confidence, and whether each is rightly placed."""
    from unflip.analysis.errors import match_items

    parts = []
    for trial in range(trials):
        instance = unflip.sample(**model, trial=trial)
        if (found := unflip.recover(instance, method)).evidence > 0:
            parts.append([found.confidence, match_items(instance.labels, found.labels)])
    return np.hstack(parts or [np.zeros((2, 0))])[:, :2000]


def judge(model: dict[str, Any], out: str | None) -> tuple[dict[str, bool], dict[str, np.ndarray]]:
    n, k, trials = model["n"], len(model["sizes"]), min(max(4000 // model["n"], 1), 30)
    ours = ["likelihood", "belief"][: 1 + (k <= 256)]
    peers = UNTOLD[: 3 + (n <= 3000)] + TOLD * (k <= 256 and n * k * k < 3e8)
    rows = unflip.sweep(**model, method=peers, trials=trials, out=out)
    rows += unflip.sweep(**model, method=ours, trials=trials, jobs=1)
    error = {row.method: row.misclassification for row in rows}
    best, rates = min(UNTOLD[: len(peers)], key=lambda x: error.get(x, 1)), ("p_in", "p_out")
    met = {}
    if error[best] < 0.25:
        name = "likelihood against the best peer, n " + ("≥ 100" if n >= 100 else "< 100")
        met[name] = error["likelihood"] <= 1.25 * error[best] + 1 / n
    if "bethe" in error:
        bar = 1.1 * min(error[each] for each in TOLD) + 0.005
        met["belief against spectral and bethe"] = error["belief"] <= bar
    snr = unflip.signal_to_noise(n, k, **{name: model[name] for name in rates})
    if "belief" in error and max(model["sizes"]) == 1 and snr >= 2 and n >= 400:
        met["likelihood against belief"] = error["likelihood"] <= 1.25 * error["belief"] + 0.005
    shown = [best, *(each for each in TOLD + ours if each in error)]
    print(
        f"n = {n}, k = {k}{'' if max(model['sizes']) == 1 else ' unequal'},",
        f"p_in = {model['p_in']}, p_out = {model['p_out']}, SNR {snr:.1f}:",
        ", ".join(f"{each} {error[each]:.4f}" for each in shown),
        f"({rows[len(peers)].seconds / trials:.2f} s)",
        *(f"✗ {name}" for name, passed in met.items() if not passed),
        flush=True,
    )
    return met, {each: calibration(model, each, min(trials, 8)) for each in ours if n <= 10**4}


def print_calibration(method: str, confidence: np.ndarray, right: np.ndarray) -> None:
    bins = np.minimum(confidence * 10, 9).astype(int)
    shares = (
        f"{confidence[bins == b].mean():.2f}: {right[bins == b].mean():.2f}"
        for b in range(10)
        if (bins == b).sum() >= 100
    )
    brier = np.mean((confidence - right) ** 2)
    print(f"{method}: {', '.join(shares)}; Brier {brier:.4f}, constant {right.var():.4f}")


def print_noise(rng: np.random.Generator, count: int) -> None:
    claimed = 0
    for trial in range(count):
        n = round(between(rng, 20, 10**4))
        rate = between(rng, 1, min(n / 2, 2 * 10**6 / n)) / (n - 1)
        instance = unflip.sample(n, classes=1, p_in=rate, p_out=rate, trial=trial)
        claimed += 1 < unflip.recover(instance.relation).sizes.size < n
    print(f"pure noise: classes claimed in {claimed} of {count}")


if __name__ == "__main__":
    seed, count, out = [*sys.argv[1:], *["5", "100", None][len(sys.argv) - 1 :]]
    rng = np.random.default_rng(int(seed))
    results = [judge(draw_setting(rng), out) for _ in range(int(count))]
    for name in sorted({name for met, _ in results for name in met}):
        passed = [met[name] for met, _ in results if name in met]
        print(f"{name}: {sum(passed)} of {len(passed)}")
    for method in ("likelihood", "belief"):
        print_calibration(
            method, *np.hstack([each[method] for _, each in results if method in each])
        )
    print_noise(rng, 3 * int(count))
