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

_SIZES = {
    "counted": (32, 96, 256, 640, 2048, 4096),
    "summed": (256, 640, 2048, 6144, 12288),
    "listed": (32, 96, 256, 640, 2048, 6144, 32768),
    "scattered": (256, 640, 2048, 6144, 12288),
}
# The flips of an item, as multiples of √n: on both sides of where a kernel takes over.
_FLIPS = {
    "counted": (0.4, 2),
    "summed": (0.7, 5),
    "listed": (0.01, 0.1, 0.3),
    "scattered": (0.1, 0.4, 1.3),
}
_ROUNDS = 3  # far apart, as a busy moment only ever adds time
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

    times: dict[tuple[str, int], dict[float, float]] = defaultdict(dict)
    for _, (kernel, sizes) in itertools.product(range(_ROUNDS), _SIZES.items()):
        for n, share in itertools.product(sizes, _FLIPS[kernel]):
            flips, best = min(share * math.sqrt(n), 0.2 * n), times[kernel, n]
            seconds = trial_time(kernel, make_setting(n, flips / n, sizes=[1, 2]))
            best[flips] = min(seconds, best.get(flips, math.inf))
    timings: Timings = defaultdict(list)
    for (kernel, n), best in times.items():
        has_paths = kernel in ("listed", "scattered")
        terms = [[1 / t, x / t, has_paths * x * (1 + x) / t] for x, t in best.items()]
        fitted = nnls(np.array(terms), np.ones(len(terms)))[0]
        timings[kernel].append([n, *(float(f"{each:.3g}") for each in fitted)])
    return dict(timings)
