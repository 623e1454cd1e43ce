"""Timing whole trials with each kernel on this processor, for `relations.costs`."""

import itertools
import math
import time
from collections import defaultdict

import numpy as np

from unflip.estimators.plain.workspace import Workspace
from unflip.jit.team import Team
from unflip.methods.cuts.method import Bernstein
from unflip.models.planted.setting import Setting, make_setting
from unflip.relations.costs import Timings

# Sizes lie close where trials are cheap, as whole panels and the kept corner make steps there.
_SMALL, _MIDDLE = (28, 64, 128), (256, 400, 512, 600, 700, 1024, 1200, 2400)
_SIZES = {
    "counted": (*_SMALL, *_MIDDLE, 4096),
    "summed": (*_MIDDLE, 6144, 12288),
    "listed": (*_SMALL, *_MIDDLE, 6144, 32768),
    "scattered": (*_MIDDLE, 6144, 12288),
}
# The flips of an item, as multiples of √n: on both sides of where a kernel takes over.
_FLIPS = {
    "counted": (0.18, 0.35, 22),
    "summed": (0.2, 0.4, 1.3, 22),
    "listed": (0.01, 0.18, 0.35),
    "scattered": (0.1, 0.4, 1.3),
}
# A busy moment only ever adds time, so each round times again the trials that took under this.
_PATIENCE = (1, 0.05, 0.05, math.inf, 0.05, 0.05, 0.3)
_LEAST_SECONDS = 0.004


def trial_time(kernel: str, setting: Setting) -> float:
    """The time of a trial of `bernstein`, once its memory has been touched."""
    space, team = Workspace(setting, kernel), Team()
    rules, trials = space.rules([Bernstein()]), math.ceil(_LEAST_SECONDS / space.seconds)
    space.run_rules(rules, 0, 1, team)
    start = time.perf_counter()
    space.run_rules(rules, 0, trials, team)
    return (time.perf_counter() - start) / trials


def time_kernels() -> Timings:
    """For each size, the terms with the least relative error."""
    from scipy.optimize import nnls

    probes = sorted(
        (n, min(share * math.sqrt(n), 0.2 * n), kernel)  # rivals are timed side by side
        for kernel, sizes in _SIZES.items()
        for n, share in itertools.product(sizes, _FLIPS[kernel])
    )
    times: dict[tuple[str, int], dict[float, float]] = defaultdict(dict)
    for patience, (n, flips, kernel) in itertools.product(_PATIENCE, probes):
        if (best := times[kernel, n].get(flips, 0)) < patience:
            seconds = trial_time(kernel, make_setting(n, flips / n))
            times[kernel, n][flips] = min(seconds, best or seconds)
    timings: Timings = defaultdict(list)
    for (kernel, n), by_flips in times.items():
        has_paths = kernel in ("listed", "scattered")
        terms = [[1 / t, x / t, has_paths * x * (1 + x) / t] for x, t in by_flips.items()]
        fitted = nnls(np.array(terms), np.ones(len(terms)))[0]
        timings[kernel].append([n, *(float(f"{each:.3g}") for each in fitted)])
    return dict(timings)
