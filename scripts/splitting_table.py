"""Print the checks of splitting in docs/rare-failures.md."""

from typing import Any

import unflip

CELLS: list[dict[str, Any]] = [
    {"method": "bernstein", "n": 38},
    {"method": "bernstein", "n": 50},
    {"method": "bernstein", "n": 57, "sizes": [3, 7]},
    {"method": "bernstein", "n": 140, "epsilon": 0.1},
    {"method": "bernstein", "n": 150, "sizes": [1, 9]},
    {"method": "bernstein", "n": 100, "p": 0.05},
    {"method": "bernstein", "n": 120, "p": 0.1, "sizes": [1, 1], "epsilon": 0.3},
    {"method": "thesis", "n": 70},
    {"method": "thesis", "n": 130},
    {"method": "thesis", "n": 80, "sizes": [3, 7]},
    {"method": "thesis", "n": 150, "epsilon": 0.1},
    {"method": "thesis", "n": 100, "p": 0.05, "sizes": [3, 7]},
]


def interval(row: unflip.Result) -> str:
    doubt = f" ({row.unreliable})" if row.unreliable else ""
    return "{:.2e} ({:.2e}, {:.2e})".format(*row.estimate("failure_rate")) + doubt


if __name__ == "__main__":
    print("| method | n | p | epsilon | sizes | plain trials | splitting |\n" + "|---" * 7 + "|")
    for cell in CELLS:
        (plain,) = unflip.sweep(**cell, failures=200, trials=20_000_000)
        (split,) = unflip.sweep(**cell, estimator="splitting")
        setting = (
            plain.method,
            plain.n,
            plain.p_formula,
            f"{plain.epsilon:.2g}",
            plain.sizes or "random",
        )
        print(
            "|", *(f"{part} |" for part in (*setting, interval(plain), interval(split))), flush=True
        )
    print("\n| population | mixing | runs | failure rate |\n" + "|---" * 4 + "|")
    for factor, runs in ((1, 240), (4, 32)):
        effort = {"population": 1000 * factor, "mixing": factor, "trials": runs}
        (row,) = unflip.sweep(100, sizes=[3, 7], estimator="splitting", **effort)
        print(f"| {row.population} | {factor} | {runs} | {interval(row)} |")
