"""Where a sweep's trials are kept: in memory, and in any results and records files."""

import contextlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from unflip.analysis.measures import ERRORS, MEASURES
from unflip.estimators.totals import Moments, Outcome, Totals
from unflip.messages import say
from unflip.models.base import Model
from unflip.results.cells import Cell
from unflip.results.checkpoint import Checkpoint
from unflip.results.columns import MADE_BY
from unflip.results.locks import holding
from unflip.results.records import Records
from unflip.results.upgrade import adopted
from unflip.saving import same_file, writable_path


class Store:
    def __init__(
        self, checkpoint: Checkpoint | None = None, records: Records | None = None
    ) -> None:
        self._checkpoint, self._records = checkpoint, records
        self.saved = dict(checkpoint.totals) if checkpoint else {}
        self._any_version = {cell.unversioned() for cell in self.saved}
        self._models = {cell.model for cell in self.saved}
        self.totals: dict[Cell, Totals] = {}  # of the cells that were asked for

    @property
    def path(self) -> Path | None:
        return self._checkpoint.path if self._checkpoint else None

    def adopt(self, model: Model) -> Model:
        return adopted(model, self._models) if self._models else model

    def open_cells(self, cells: Iterable[Cell], measures: Collection[str] = ()) -> None:
        """Take up these cells where they were left."""
        new = {cell: self.saved.get(cell, Totals()) for cell in cells if cell not in self.totals}
        names = {*measures, *(name for totals in self.saved.values() for name in totals.sums)}
        for cell in [*new, *self.saved] if names - MEASURES.keys() else ():
            if taken := names & cell.parameters.keys():
                raise ValueError(
                    f"{min(taken)} would name a measure and a parameter in {self.path}"
                )
        for cell, totals in new.items():
            if self._records and cell.estimator.counts_failures:
                self._records.check(cell, totals)
        self.totals |= new
        if self._records:
            self._records.prepare(measures)
        fresh = [cell for cell, totals in new.items() if not totals.trials and self.saved]
        if outdated := [cell for cell in fresh if cell.unversioned() in self._any_version]:
            more = f" (and {len(outdated) - 1} more cells)" if len(outdated) > 1 else ""
            say(
                f"Note: {outdated[0]}{more} starts afresh, as its saved trials are from another "
                f"version of the code. Their row is kept in {self.path}."
            )

    def add(self, cell: Cell, outcome: Outcome) -> None:
        """A cell's next trials."""
        if self._records and cell.estimator.counts_failures and outcome.trials:
            self._records.add(cell, outcome)
        self.totals[cell] += outcome.totals()

    def lacks(self, cell: Cell, measures: Collection[str]) -> bool:
        """Whether the cell's saved trials lack any of these, in the results or in the records."""
        totals = self.totals[cell]
        if any(totals.sums.get(name, Moments()).trials < totals.trials for name in measures):
            return True
        return bool(self._records and self._records.lacks(cell, measures, totals.trials))

    def again(self, cells: Iterable[Cell]) -> "Store":
        """For running these cells' trials once more. It shares the records."""
        store = Store(None, self._records)
        store.totals = dict.fromkeys(cells, Totals())
        return store

    def gain(self, again: "Store") -> None:
        """Take the measures that those trials add."""
        if self._records:
            self._records.tidy()
        for cell, new in again.totals.items():
            old = self.totals[cell]
            if new.trials == old.trials and any(old.sums[x] != new.sums[x] for x in ERRORS[:2]):
                raise ValueError(
                    f"{cell} cannot gain a measure, as its trials now give other answers than "
                    f"under {MADE_BY.join(old.made_by)}: choose another --out"
                )
            more = {
                x: s for x, s in new.sums.items() if s.trials > old.sums.get(x, Moments()).trials
            }
            versions = {**old.versions, **{x: new.versions[x] for x in more if x in new.versions}}
            self.totals[cell] = replace(old, sums={**old.sums, **more}, versions=versions)

    def doubt(self, cell: Cell, reason: str) -> None:
        """Mark a cell's runs as unreliable."""
        self.totals[cell] = replace(self.totals[cell], fault=reason)

    def save(self, last: bool = False) -> None:
        if self._records:
            self._records.sync()
        if self._checkpoint:
            self._checkpoint.save(self.totals, last)
        if self._records and last:
            self._records.tidy()


@contextlib.contextmanager
def open_store(out: Any, records: Any) -> Iterator[Store]:
    """Either path may be None."""
    if "-" in (str(out), str(records)):
        raise ValueError("results and records that can be resumed need a file, not '-'")
    out, records = (None if each is None else writable_path(each, True) for each in (out, records))
    if out and records and same_file(out, records):
        raise ValueError(f"{out} is named twice: results and records each need a file")
    with contextlib.ExitStack() as stack:
        checkpoint = Checkpoint(out, stack.enter_context(holding(out))) if out else None
        if records:
            stack.enter_context(holding(records))
            records = stack.enter_context(contextlib.closing(Records(records)))
        yield Store(checkpoint, records)
