"""What is measured of a trial. Each measure is a loss that is 0 when recovery is exact."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from unflip.analysis.errors import Judged
from unflip.arrays import Array

FIXED_POINT = 2**40
FAILURE_RATE = "failure_rate"


@dataclass(frozen=True)
class Measure:
    """Losses are summed as whole numbers, so the order of adding changes no digit."""

    name: str
    title: str
    loss: Callable[[Judged, int], Array]  # of judged trials, and n
    counted: str = ""  # what the loss counts. If nothing, it is 1 less a score such as ARI
    scale: Callable[[int], int] = lambda n: FIXED_POINT  # the whole number for a loss of 1
    worst: float = 1.0
    step: Callable[[int], float] = lambda n: 1.0  # the loss that one wrong row can cause
    least_classes: int = 1

    def whole(self, judged: Judged, n: int) -> Array:
        loss = self.loss(judged, n)
        return loss if self.counted else (loss * FIXED_POINT + 0.5).astype(np.int64)

    def shown(self, loss: Any) -> Any:
        """The figure that users see, for a loss from 0 to `worst`."""
        return loss if self.counted else 1 - loss

    def value(self, judged: Judged, n: int) -> float:
        """The figure of one trial."""
        return float(self.shown(self.loss(judged, n)[0] / (self.scale(n) if self.counted else 1)))


def _ratio(judged: Judged, above: Array, below: Array) -> Array:
    """With no item misplaced the labels are right, even where a formula gives 0 / 0."""
    return np.divide(above, below, out=np.zeros(len(judged)), where=judged["misplaced"] > 0)


def _ari(judged: Judged, n: int) -> Array:
    true, found, pairs = judged["true_pairs"], judged["found_pairs"], n * (n - 1)
    by_chance = (true / max(pairs, 1)) * (pairs - found) + (found / max(pairs, 1)) * (pairs - true)
    return _ratio(judged, true + found - 2 * judged["shared_pairs"], by_chance)


def _nmi(judged: Judged, n: int) -> Array:
    apart = judged["true_entropy"] + judged["found_entropy"]
    return np.minimum(_ratio(judged, 2 * judged["joint_entropy"] - apart, apart), 1)


def _overlap(judged: Judged, n: int) -> Array:
    return np.minimum(judged["misplaced"] / np.maximum(n - judged["largest_class"], 1), 1)


MEASURES = {
    measure.name: measure
    for measure in (
        Measure(
            "misclassification",
            "misclassification",
            lambda judged, n: judged["misplaced"],
            counted="misplaced",
            scale=lambda n: n,
            step=lambda n: 0.5,
        ),
        Measure(
            "pair_error",
            "pair error",
            lambda judged, n: judged["wrong_pairs"],
            counted="wrong_pairs",
            scale=lambda n: max(n * (n - 1), 1),
            step=lambda n: 1 / n,
        ),
        Measure("ari", "adjusted Rand index", _ari, worst=1.5),
        Measure("nmi", "normalised mutual information", _nmi),
        Measure("overlap", "overlap", _overlap, least_classes=2),
    )
}
# A trial fails if any pair is wrong. Only failed trials are measured, so that rate is apart.
ERRORS = (*(name for name, measure in MEASURES.items() if measure.counted), FAILURE_RATE)


def figure_names() -> list[str]:
    """The errors, and then the scores."""
    return list(dict.fromkeys([*ERRORS, *MEASURES]))


def title_of(figure: str) -> str:
    return MEASURES[figure].title if figure in MEASURES else figure.replace("_", " ")


def measures_for(classes: int) -> list[Measure]:
    """Those that mean something with this many true classes; 0 stands for any number."""
    return [each for each in MEASURES.values() if not 0 < classes < each.least_classes]
