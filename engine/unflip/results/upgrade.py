"""All that knows of formats 1 and 2. It turns their rows into rows of format 3.

Both had only the planted model, whose parameters were in their own columns, and no method had any.
"""

import contextlib
import math
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

from unflip.analysis.measures import ERRORS, FAILURE_RATE
from unflip.estimators.totals import Moments, Totals
from unflip.methods.table import METHODS
from unflip.models.base import Model, N
from unflip.models.planted.rates import make_noise
from unflip.models.planted.setting import RATES, Setting
from unflip.models.planted.sizes import parse_shares
from unflip.parameters.fields import Spec
from unflip.parameters.formulas import uses
from unflip.results.cells import Cell
from unflip.results.saved import checksum, exact_parameters, parse_row
from unflip.results.texts import Texts

_RELEASES = {1: "unflip 0.1.0", 2: "unflip 0.2.0"}
_FORMULAS = (*RATES, "classes")
_SCORES = ("ari", "nmi", "overlap")
_PLANTED = {"model": Setting.name, "model_version": "1"}


def _from_format_1(row: Texts) -> Texts:
    """It had one rate, no scores and no versions, and runs gave only the failure rate."""
    rates = row["run_rates"].replace(",", ".").split()
    new = {
        **dict.fromkeys(["t", *(f"{name}_formula" for name in _FORMULAS)], ""),
        **{"seen": "1", "estimator_version": "1"},
        "method_version": "1" if row["method"] in METHODS else "unknown",
        "runs": " ".join(f"?/?/{rate}" for rate in rates),
    }
    return Texts(new | row)


def _settings(row: Texts) -> Iterator[Setting]:
    """The setting as it is read, and as it may have been before a spreadsheet rounded it."""
    formulas = {name: text for name in _FORMULAS if (text := row.text(f"{name}_formula"))}
    n, t = N.check("n", row.whole("n")), row.number("t") if row["t"] else None
    if not 0 < (epsilon := row.number("epsilon")) <= 1:
        raise ValueError(f"its epsilon is {epsilon:g}")
    common = {
        "n": n,
        "t": t,
        "sizes": row["sizes"],
        "classes": len(parse_shares(row["sizes"])) or None,
    }

    def setting(rates: Mapping[str, Any], epsilon: float) -> Setting:
        noise = make_noise(n, rates.get("p"), rates.get("p_in"), rates.get("p_out"), t)
        seen = Setting().parameter("seen").resolve("seen", rates.get("seen", 1), n, t)
        values = {**vars(noise), "seen": seen, "epsilon": epsilon, **common}
        return Setting().with_values(values, tuple(formulas.items()))

    yield setting({x: row.number(x) for x in (("p", "seen") if row["p"] else RATES[1:])}, epsilon)
    with contextlib.suppress(ValueError):
        for each in (epsilon, float(Fraction(epsilon).limit_denominator(max(n, 99)))):
            yield setting(formulas, each)


def _old_checksum(cell: Cell, setting: Setting, totals: Totals, version: int) -> str:
    exact = [
        *(cell.method.name, setting.n, setting.p, setting.epsilon, setting.shares, cell.seed),
        *(cell.stream, *vars(cell.estimator).values(), totals.trials, totals.failures),
        *(part for name in ERRORS[:2] for part in totals.sums.get(name, Moments())[:3]),
        *totals.failed_trials,
        *(float(run[FAILURE_RATE]) for run in totals.runs),
        totals.fault,
    ]
    if version > 1:
        exact += [cell.estimator.name, cell.method.version, cell.estimator_version, cell.stream]
        exact += [setting.noise.key, setting.seen]
        exact += [totals.sums[name][:3] for name in _SCORES if name in totals.sums]
        exact += [str(run.get(error)) for run in totals.runs for error in ERRORS]
    return f"x{zlib.crc32(repr(tuple(exact)).encode()):08x}"


def upgrade_result(row: Texts) -> Texts:
    """Its checksum holds afterwards if it did before."""
    if (version := row.number("format")) not in _RELEASES:
        return row
    old = _from_format_1(row) if version == 1 else row
    added = {
        "fingerprints": "",
        "measure_versions": "",
        "made_by": _RELEASES[int(version)],
        "format": "3",
        **_PLANTED,
    }
    altered = []
    for setting in _settings(old):
        parameters = exact_parameters(setting.spec, Spec("", "", {}))
        cell, totals = parse_row(new := Texts(old | added | {"parameters": parameters}))
        if old["check"] == _old_checksum(cell, setting, totals, int(version)):
            return Texts(new | {"check": checksum(parameters, cell, totals)})
        altered.append(new)
    return altered[0]


def upgrade_record(row: Texts) -> Texts:
    """The columns before `trial`. Format 1 had no records, and format 2 no column to say so."""
    if "format" in row:
        return row
    sizes = {"sizes": f"'{row['sizes']}"} if row["sizes"].isdecimal() else {}
    return Texts(
        row | sizes | _PLANTED | {"method_keys": "", "made_by": _RELEASES[2], "format": "3"}
    )


def adopted(model: Model, saved: Collection[Spec]) -> Model:
    """The saved setting, if format 1 took the last bits of this formula from the processor."""
    if isinstance(model, Setting) and model.p and model.spec not in saved:
        for steps in (1, -1, 2, -2, 3, -3, 4, -4) if uses(dict(model.formulas)["p"], "n") else ():
            p = model.p + steps * math.ulp(model.p) / (1 + (steps < 0))
            if (near := replace(model, p=p, p_in=1 - p, p_out=p)).spec in saved:
                return near
    return model
