"""Print how `likelihood` and `belief` do on settings drawn at random (docs/comparison.md).

Usage: methods_grid.py [SEED [SETTINGS [FILE]]], for SETTINGS of each family. FILE keeps the peers'
results.
"""

import json
import math
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse
from scipy.optimize import brentq

import unflip
from unflip.analysis.errors import match_items

PEERS = ["leiden", "leiden-modularity", "louvain", "infomap", "components", "editing(effort=0.2)"]
TUNED = [f"leiden(resolution={each})" for each in (0.05, 0.2)]
TUNED += [f"leiden-modularity(resolution={each})" for each in (0.5, 3)]
FAMILIES = ["equal", "unequal", "power", "giant", "no-false", "hubs", "unseen", "blocks", "lfr"]
Rng = np.random.Generator


def between(rng: Rng, low: float, high: float) -> float:
    return float(f"{math.exp(rng.uniform(math.log(low), math.log(high))):.3g}")


def draw_rates(rng: Rng, n: int, k: int) -> dict[str, float]:
    """A third are dense, with an error exponent of 1 to 14. The rest have 3 to 40 links an item."""
    if rng.random() < 1 / 3 and n <= 2000:
        p_out, exponent = between(rng, 0.02, 0.5), between(rng, 1, 14)

        def excess(p_in: float) -> float:
            least = unflip.least_misclassification(n, k, p_in=p_in, p_out=p_out, log=True)
            return -least - exponent

        p_in = brentq(excess, p_out, 0.97) if excess(0.97) > 0 else 0.97
    else:
        degree, share = min(between(rng, 3, 40), n / 4), rng.uniform(0.3 + 0.7 / k, 0.97)
        p_in = min(share * degree / (n / k - 1), 0.95)
        p_out = min((1 - share) * degree / (n - n / k), p_in / 2)
    return {"p_in": float(f"{p_in:.3g}"), "p_out": float(f"{p_out:.3g}")}


def draw_setting(rng: Rng, family: str) -> dict[str, Any]:
    n = round(between(rng, 100, 4000))
    k = round(between(rng, 2, n / 5 if rng.random() < 0.5 else 20))
    loose = {"p_in": between(rng, 0.3, 0.98), "p_out": between(rng, 0.02, 3) / n}
    if family == "power":
        return {"n": n, "sizes": f"power({between(rng, 1.5, 3)}, 1, {n // 10})", **loose}
    if family == "giant":
        size, n = int(rng.integers(2, 12)), min(n, 1500)
        small = [size] * max(round(n * rng.uniform(0.2, 0.6) / size), 2)
        return {"n": n, "sizes": [n - sum(small), *small], **loose}
    if family == "unseen":
        seen = min(between(rng, 2, 15) * k / n, 0.9, 100 / n)
        return {"n": n, "classes": k, "p": between(rng, 0.005, 0.2), "seen": seen}
    if family == "blocks":
        k = min(k, 8)
        sizes, degree = rng.integers(1, 5, k), between(rng, 5, 30)
        rates = np.full((k, k), degree * rng.uniform(0.03, 0.4) / n)
        np.fill_diagonal(rates, degree * rng.uniform(0.3, 1.5, k) * sizes.sum() / sizes / n)
        matrix = "; ".join(" ".join(f"{min(x, 0.9):.3g}" for x in row) for row in rates)
        degrees = f"degree_exponent={between(rng, 2, 3.5)}, degree_ratio={between(rng, 3, 50)}"
        sizes = ":".join(map(str, sizes))
        return {"n": n, "model": f"blocks(rates='{matrix}', sizes={sizes}, {degrees})"}
    if family == "lfr":
        degree, least = round(between(rng, 8, 25)), int(rng.choice([10, 20]))
        shape = f"degree={degree}, max_degree={2 * degree}, min_size={least}, max_size=100"
        return {"n": max(n, 400), "model": f"lfr(mu={rng.uniform(0.05, 0.75):.2f}, {shape})"}
    sizes = {"classes": k} if family == "equal" else {"sizes": rng.integers(2, 13, k).tolist()}
    return {"n": n, **sizes, **draw_rates(rng, n, k)} | (
        {"p_out": 0} if family == "no-false" else {}
    )


def draw_input(rng: Rng, family: str) -> tuple[str, np.ndarray, Any]:
    setting = draw_setting(rng, family)
    instance, n = unflip.sample(**setting, seed=int(rng.integers(10**6))), setting["n"]
    name = ", ".join(f"{key} = {str(value)[:90]}" for key, value in setting.items())
    if family != "hubs":
        return name, instance.labels, instance.relation
    hubs, reach = int(rng.integers(1, 6)), between(rng, 0.1, 1)
    extra = sparse.vstack([rng.random((hubs, n)) < reach, sparse.csr_array((n - hubs, n))])
    links = (instance.relation.to_sparse() + extra + extra.T) > 0
    return f"{name}, {hubs} hubs to {reach}", instance.labels, links


def judge(seed: int, family: str, index: int, peers: dict[str, float] | None) -> dict[str, Any]:
    """Every method's figures on one input."""
    name, truth, links = draw_input(np.random.default_rng([seed, *family.encode(), index]), family)
    peers = peers or {
        each: unflip.recover(links, each).errors(truth, "ami")["ami"] for each in PEERS + TUNED
    }
    ours = unflip.recover(links)
    told = unflip.recover(links, "belief", classes=np.unique(truth).size)
    return {
        "name": name,
        "peers": peers,
        "likelihood": ours.errors(truth, ["ami", "seconds"]),
        "belief": told.errors(truth, ["ami", "seconds"]),
        "chances": np.array([ours.confidence, match_items(truth, ours.labels)]),
    }


def print_family(family: str, results: dict[int, dict[str, Any]]) -> None:
    gaps, behind = defaultdict(list), []
    for index, each in results.items():
        ours, told, peers = each["likelihood"], each["belief"], each["peers"]
        for kind, names in (("default", PEERS), ("tuned", PEERS + TUNED)):
            if (best := max(peers[name] for name in names)) > 0.5:
                gaps[kind].append(best - ours["ami"])
        behind.append(told["misclassification"] - ours["misclassification"])
        peer = max(PEERS, key=peers.get)
        if peers[peer] > max(ours["ami"] + 0.03, 0.5) or behind[-1] > 0.05:
            print(
                f"  {index}: {each['name']}: ami {ours['ami']:.2f}, {peer} {peers[peer]:.2f}; "
                f"misplaced {ours['misclassification']:.2f}, belief {told['misclassification']:.2f}"
            )
    near = (
        f"{sum(np.less(x, 0.03))} of {len(x)} {kind} (worst {max(x):.2f})"
        for kind, x in gaps.items()
    )
    seconds = (
        f"{sum(x[m]['seconds'] for x in results.values()):.1f} s" for m in ("likelihood", "belief")
    )
    print(f"{family}: {', '.join(near)}; belief behind by {max(behind):.2f} at most;", *seconds)
    chances, right = np.hstack([each["chances"] for each in results.values()])
    tenths = (np.minimum(chances * 10, 9).astype(int) == tenth for tenth in range(10))
    full = (f"{chances[x].mean():.2f}: {right[x].mean():.2f}" for x in tenths if x.mean() > 0.02)
    print("  confidence: right ", ", ".join(full), flush=True)


def claims_classes(seed: int, index: int) -> bool:
    """In pure noise, whose degrees are uneven at every odd index."""
    rng = np.random.default_rng([seed, index])
    n = round(between(rng, 100, 5000))
    rate = between(rng, 2, min(n / 4, 10**5 / n)) / (n - 1)
    degrees = f", degree_exponent={between(rng, 2, 3.5)}, degree_ratio={between(rng, 3, 50)}"
    model = f"blocks(rates='{rate}'{degrees * (index % 2)})"
    found = unflip.recover(unflip.sample(n, model=model, seed=seed, trial=index).relation)
    return 1 < found.sizes.size < n


if __name__ == "__main__":
    seed, count, out = [*sys.argv[1:], *["2028", "40", None][len(sys.argv) - 1 :]]
    seed, count = int(seed), int(count)
    kept = json.loads(Path(out).read_text()) if out and Path(out).exists() else {}
    with Parallel(-1) as parallel:
        for family in FAMILIES:
            keys = [f"{seed} {family} {index}" for index in range(count)]
            jobs = (delayed(judge)(seed, family, i, kept.get(key)) for i, key in enumerate(keys))
            print_family(family, results := dict(enumerate(parallel(jobs))))
            kept |= {key: results[index]["peers"] for index, key in enumerate(keys)}
            if out:
                Path(out).write_text(json.dumps(kept))
        claims = parallel(delayed(claims_classes)(seed, index) for index in range(10 * count))
    print(f"noise, even and uneven: classes in {sum(claims[::2])} and {sum(claims[1::2])}")
