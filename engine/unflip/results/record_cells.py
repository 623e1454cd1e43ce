"""The columns of a record that come before `trial`, from a cell and back."""

import csv
import functools
import io
from collections.abc import Sequence
from typing import Any

from unflip.estimators.plain.estimator import Plain
from unflip.methods.base import BORROWED, METHODS, method_column
from unflip.models.table import MODELS
from unflip.results.cells import Cell
from unflip.results.columns import MADE_BY
from unflip.results.texts import FORMAT_VERSION, Texts, csv_lines, read_value
from unflip.results.upgrade import upgrade_record

BOOKKEEPING = ("model", "seed", "method_keys", "model_version", "method_version", "stream")
_NOT_PARAMETERS = {"method", *BOOKKEEPING, "made_by", "format", ""}


def _marked(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and read_value(value) != value else value


def record_columns(cell: Cell, made_by: Sequence[str] = ()) -> dict[str, Any]:
    """`method_keys` lists the parameters that are set on the method. The rest are the model's."""
    keys = " ".join(name for name in cell.method_keys if cell.method.values[name] is not None)
    model, method = cell.model, cell.method
    values = model.name, cell.seed, keys, model.version, method.version, cell.stream
    return {
        "method": method.name,
        **{name: _marked(value) for name, value in cell.parameters.items()},
        **dict(zip(BOOKKEEPING, values, strict=True)),
        **{"made_by": MADE_BY.join(made_by), "format": FORMAT_VERSION},
    }


def parse_record(row: Texts) -> Cell:
    """Of plain trials, and with no formulas."""
    (row := upgrade_record(row)).check_format()
    values = {x: read_value(text) for x, text in row.items() if text and x not in _NOT_PARAMETERS}
    of_method = {name: values.pop(method_column(name), "") for name in row["method_keys"].split()}
    of_model = {x: value for x, value in values.items() if x not in map(method_column, BORROWED)}
    model, method = (
        table.stored(row.text(owner), row.text(f"{owner}_version"), own, ())
        for owner, table, own in (("model", MODELS, of_model), ("method", METHODS, of_method))
    )
    return Cell(model, method, row.whole("seed"), Plain(), Plain.version, row.whole("stream"))


@functools.lru_cache(maxsize=4096)
def as_recorded(cell: Cell) -> Cell:
    """What is left of a cell once it is written and read again."""
    columns = record_columns(cell)
    texts = next(csv.reader(io.StringIO(csv_lines([columns.values()]))))
    return parse_record(Texts(zip(columns, texts, strict=True)))
