"""One row of a results file, from a result and back (docs/results.md)."""

import json
import re
import zlib
from decimal import Decimal
from typing import Any
from urllib.parse import unquote

from unflip.analysis.measures import ERRORS, MEASURES
from unflip.estimators.table import SETTINGS, make_estimator
from unflip.estimators.totals import Moments, Run, Totals
from unflip.methods.table import METHODS
from unflip.models.table import MODELS
from unflip.parameters.fields import Spec
from unflip.results.cells import Cell
from unflip.results.columns import MADE_BY, PARTS
from unflip.results.rows import Result
from unflip.results.texts import FORMAT_VERSION, Texts

LAST_COLUMNS = ("parameters", "format", "check")


def exact_parameters(model: Spec, method: Spec) -> str:
    """As JSON, which a spreadsheet does not round, and which says whose each parameter is."""
    parts = {
        owner + suffix: {name: value for name, value in dict(values).items() if value is not None}
        for owner, spec in (("model", model), ("method", method))
        for suffix, values in (("", spec.values), ("_formulas", spec.formulas))
    }
    return json.dumps({name: part for name, part in parts.items() if part}, separators=(",", ":"))


def checksum(parameters: str, cell: Cell, totals: Totals) -> str:
    """Of all that resuming relies on. The letter keeps it text in a spreadsheet."""
    settings = vars(cell.estimator).items() - vars(type(cell.estimator)()).items()
    exact = [
        *(cell.model.name, cell.model.version, cell.method.name, cell.method.version, parameters),
        *(cell.seed, cell.estimator.name, sorted(settings), cell.estimator_version, cell.stream),
        *(totals.trials, totals.failures, sorted(totals.sums.items()), totals.failed_trials),
        [[str(run.get(error)) for error in ERRORS] for run in totals.runs],
        *(totals.fault, sorted(totals.fingerprints.items()), sorted(totals.versions.items())),
    ]
    return f"x{zlib.crc32(json.dumps(exact).encode()):08x}"


def saved_columns(result: Result) -> dict[str, Any]:
    cell = result.cell
    parameters = exact_parameters(cell.model, cell.method)
    last = parameters, FORMAT_VERSION, checksum(parameters, cell, result.totals)
    return {**result, **result.bookkeeping, **dict(zip(LAST_COLUMNS, last, strict=True))}


def _parse_cell(row: Texts) -> Cell:
    exact = json.loads(row["parameters"])
    model, method = (
        table.stored(
            row.text(owner),
            row.text(f"{owner}_version"),
            exact.get(owner, {}),
            tuple(exact.get(f"{owner}_formulas", {}).items()),
        )
        for owner, table in (("model", MODELS), ("method", METHODS))
    )
    settings = {name: row.number(name) for name in SETTINGS if row.get(name)}
    estimator = make_estimator(row["estimator"], **settings)
    versions = row.whole("estimator_version"), row.whole("stream")
    return Cell(model, method, row.whole("seed"), estimator, *versions)


def _parse_run(text: str) -> Run:
    parts = zip(ERRORS, text.split("/"), strict=True)
    return {error: Decimal(value) for error, value in parts if value != "?"}


def _parse_sums(row: Texts, trials: int) -> dict[str, Moments]:
    """Of whatever measures the row has."""
    sums = {
        name: Moments._make([*(row.whole(f"{each.counted}_{part}") for part in PARTS), trials])
        for name, each in MEASURES.items()
        if each.counted
    }
    for column, text in row.items():
        if column.endswith("_sums") and re.fullmatch(r"-?\d+( -?\d+){2,3}", text):
            sums[column.removesuffix("_sums")] = Moments._make(
                [*map(int, text.split()), trials][:4]
            )
    return sums


def parse_row(row: Texts) -> tuple[Cell, Totals]:
    cell, trials = _parse_cell(row), row.whole("trials")
    fingerprints = (each.split("=") for each in row["fingerprints"].split())
    totals = Totals(
        trials,
        row.whole("failures"),
        _parse_sums(row, trials) if cell.estimator.counts_failures else {},
        tuple(int(Decimal(each.replace(",", "."))) for each in row["failed_trials"].split()),
        tuple(map(_parse_run, row["runs"].split())),
        *(row["run_fault"], row.number("seconds"), row.number("conversion_seconds")),
        {int(trial): each for trial, each in fingerprints},
        tuple(filter(None, row["made_by"].split(MADE_BY))),
        {
            name: unquote(x)
            for name, x in (each.split("=") for each in row["measure_versions"].split())
        },
    )
    if not 0 <= totals.failures <= trials or trials == 0:
        raise ValueError(f"it has {totals.failures} failures in {trials} trials")
    if not cell.estimator.counts_failures and len(totals.runs) != trials:
        raise ValueError(f"it lists {len(totals.runs)} of its {trials} runs")
    return cell, totals
