"""What `likelihood` and `belief` answer: a climbed partition, or a run of message passing."""

from functools import partial

import numpy as np

from unflip.arrays import Array
from unflip.methods.base import Found
from unflip.methods.inference.climbing import Climber
from unflip.methods.inference.confidence import passed_confidence, sampled_confidence
from unflip.methods.inference.marginals import Beliefs, Passing

HOPELESS = -10  # the evidence of a peak, under which it is no start for messages


def by_size(labels: Array) -> tuple[Array, Array]:
    """Labels that count from the largest class, and the sizes."""
    sizes = np.bincount(labels)
    order = np.argsort(-sizes, kind="stable")
    return np.argsort(order, kind="stable")[labels], sizes[order]


def evidence_of(answer: Found | Beliefs) -> float:
    return answer.evidence or 0.0


def from_peak(climber: Climber) -> Found:
    labels, evidence, weights, _, logs = climber.best
    search = climber.search.with_prior(logs)
    return Found(labels, evidence, partial(sampled_confidence, search, labels, weights))


def from_beliefs(passing: Passing, beliefs: Beliefs, told: bool) -> Found:
    confidence = partial(passed_confidence, passing, beliefs, told)
    return Found(beliefs.labels, beliefs.evidence, confidence)
