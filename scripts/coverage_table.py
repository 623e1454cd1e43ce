"""Print the table of the intervals' coverage in docs/intervals.md.

Each cell's trials are run once, as a large pool whose mean is the truth. Sweeps are then replayed
from the pool, through the real stopping rules and intervals.
"""

import numpy as np

from unflip.analysis.measures import ERRORS
from unflip.checks import MAX_COUNT
from unflip.estimators.base import Work
from unflip.estimators.plain.estimator import Plain
from unflip.estimators.totals import Outcome, Totals
from unflip.jit.team import Team
from unflip.methods.base import METHODS
from unflip.models.planted.setting import make_setting
from unflip.results.cells import Cell
from unflip.results.rows import Result
from unflip.sweeps.stopping import Stopping

POOLS = {(25, "1/n"): 2, (33, "1/n"): 4, (40, "1/n"): 20, (100, "0.1"): 2}  # millions of trials
REPLAYS = 4000


def stopping_rules(rate: float) -> dict[str, Stopping]:
    return {
        **{f"{f:g} expected": Stopping(max(round(f / rate), 1)) for f in (0.5, 3, 30, 1000)},
        **{f"`--failures {f}`": Stopping(MAX_COUNT, failures=f) for f in (1, 3, 30, 1000)},
        **{f"`--precision {r}`": Stopping(MAX_COUNT, precision=r) for r in (2, 0.4, 0.06)},
    }


def replay(cell: Cell, errors: np.ndarray, rate: float, rule: Stopping, seed: int) -> Result:
    rng = np.random.default_rng(seed)
    failed = np.cumsum(rng.geometric(rate, 1400)) - 1
    losses = dict(zip(ERRORS, rng.choice(errors, failed.size).T, strict=False))
    outcome = Outcome(0, int(failed[-1]) + 1, 0, failed, losses)
    outcome = rule.trim(cell.estimator, Totals(), outcome.head(min(rule.trials, outcome.trials)))
    return Result(cell, outcome.totals())


def column(n: int, p: str, millions: int) -> dict[str, str]:
    method, setting, count = METHODS["bernstein"], make_setting(n, p), millions * 10**6
    cell, work = Cell.of(method, setting, Plain()), Work(setting, (method,), "dense", 0, 10**6)
    parts = (Plain().run(work._replace(first=first), Team())[0] for first in range(0, count, 10**6))
    errors = np.hstack([[part.losses[name] for name in ERRORS[:2]] for part in parts]).T
    values = [errors[:, 0] / n, errors[:, 1] / (n * (n - 1)), np.ones(len(errors))]
    truth, squares = (np.sum(np.power(values, power), axis=1) / count for power in (1, 2))
    texts = {}
    for name, rule in stopping_rules(truth[2]).items():
        rows = [replay(cell, errors, truth[2], rule, seed) for seed in range(REPLAYS)]
        _, low, high = np.transpose([list(map(row.estimate, ERRORS)) for row in rows], (2, 0, 1))
        texts[name] = " / ".join(
            f"{x:.1f}" for x in 100 * ((low <= truth) & (truth <= high)).mean(0)
        )
        if name == "1000 expected":
            normal = 2 * 1.96 * np.sqrt((squares - truth**2) / rule.trials)
            widths = " / ".join(f"{x:.2f}" for x in (high - low).mean(0) / normal)
    return texts | {"width over the normal one, at 1000": widths}


if __name__ == "__main__":
    columns = [column(n, p, millions) for (n, p), millions in POOLS.items()]
    print("| failures |", *(f"n = {n}, p = {p} |" for n, p in POOLS))
    print("|---" * (len(POOLS) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", *(f"{texts[name]} |" for texts in columns))
