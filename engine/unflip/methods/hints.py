"""What a method is told beside the relation, and what it answers."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.jit.team import Team
from unflip.models.planted.draws import Instance
from unflip.models.planted.rates import Noise
from unflip.models.planted.setting import Setting

MAX_TOLD_CLASSES = 256  # for message passing


class Hints(NamedTuple):
    seed: object
    team: Team
    p: float | None = None
    epsilon: float | None = None
    classes: int | None = None
    noise: Noise | None = None
    truth: Array | None = None
    effort: float = 1.0


def trial_hints(
    told: Collection[str], setting: Setting | Instance, trial: int, truth: Array, team: Team
) -> Hints:
    """In one trial of a sweep, or its replay. What is not in `told` stays hidden."""
    return Hints(
        (setting.seed, trial),
        team,
        setting.p if "p" in told else None,
        setting.epsilon if "epsilon" in told else None,
        int(np.count_nonzero(np.bincount(truth))) if "classes" in told else None,
        setting.noise if "noise" in told else None,
        truth if "truth" in told else None,
    )


class Found(NamedTuple):
    """What a built-in method may answer, in place of bare labels."""

    labels: Array
    evidence: float | None = (
        None  # the log odds against no classes, if not just those of the labels
    )
    confidence: Callable[[], Array] | None = None
