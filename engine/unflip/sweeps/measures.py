"""The measures that a cell keeps, and what it takes to add one to saved trials."""

import re
from collections.abc import Iterable
from dataclasses import replace

from unflip.analysis.measures import MEASURES, Measure
from unflip.estimators.totals import Totals
from unflip.messages import say
from unflip.sweeps.plan import Task


def kept_measures(task: Task, saved: Totals | None) -> tuple[Measure, ...]:
    """Those that are asked for, the model's, and any of ours that the saved trials have."""
    names = [*task.model.measures, *(saved.sums if saved else ())]
    ours = (MEASURES[name] for name in names if name in MEASURES and not MEASURES[name].always)
    return tuple(dict.fromkeys([*task.measures, *ours])) if task.estimator.counts_failures else ()


def set_aside_edited(totals: Totals, measures: Iterable[Measure]) -> Totals:
    """The totals of a user's measure that has since changed stay, under a name with its version."""
    for each in measures:
        if (
            each.code
            and (old := totals.versions.get(each.name, each.code.version)) != each.code.version
        ):
            name = re.sub(r"\W", "_", f"{each.name}_{old}")
            say(f"Note: the measure {each.name} has changed. Its saved figures are kept as {name}.")
            sums = {name if x == each.name else x: value for x, value in totals.sums.items()}
            versions = {x: value for x, value in totals.versions.items() if x != each.name}
            totals = replace(totals, sums=sums, versions=versions)
    return totals


def defined_measures(task: Task) -> list[str]:
    """The names of those that mean something for its model."""
    return [x.name for x in task.measures if not 0 < task.model.max_classes < x.least_classes]
