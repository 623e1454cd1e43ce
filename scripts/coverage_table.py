"""Print the table of the intervals' coverage in docs/intervals.md.

Each cell's trials are run once, as a large pool whose mean is the truth. Sweeps are then replayed
from the pool, through the real stopping rules and intervals.
"""

import numpy as np
from unflip.model.parameters import MAX_COUNT, make_setting
from unflip.parallel import Team
from unflip.sweeps.cells import Cell, Outcome, Totals
from unflip.sweeps.cut_trials import CutTrials
from unflip.sweeps.estimates import ERRORS, Result, make_result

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
    outcome = Outcome(0, int(failed[-1]) + 1, 0, failed, rng.choice(errors, failed.size))
    outcome = rule.trim(Totals(), outcome.head(min(rule.trials, outcome.trials)))
    return make_result(cell, Totals().add(outcome))


def column(n: int, p: str, millions: int) -> dict[str, str]:
    cell = Cell("bernstein", make_setting(n, p))
    trials = CutTrials(cell.setting, "dense", 1)
    parts = (trials.run([cell.method], i * 10**6, 10**6, Team())[:, :, 0] for i in range(millions))
    errors, count = np.vstack([part[part[:, 1] > 0] for part in parts]), millions * 10**6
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
