"""The trials of a model that draws each instance anew, behind the interface of a `Workspace`."""

import numpy as np

from unflip.analysis.errors import Judged, empty_matching
from unflip.arrays import Array
from unflip.jit.team import Team
from unflip.methods.cuts.rows import find_labels, judge_rules
from unflip.models.base import Model
from unflip.relations.relation import Relation


class SampledSpace:
    def __init__(self, model: Model, storage: str) -> None:
        self.model, self._storage = model, storage
        self.thresholds = np.empty((1, model.n), np.int32)

    def draw_trial(self, trial: int) -> None:
        self.labels, self.drawn = self.model.sample(trial, self._storage)
        self.classes = int(self.labels.max()) + 1
        self.matching = empty_matching(self.model.n, self.classes)

    def relation(self, trial: int, copy: bool) -> Relation:
        return self.drawn

    def judge_rules(self, rules: Array, team: Team) -> Judged:
        self.drawn.check_hubs()
        self._rows = self.drawn.rows_against(self.labels)
        return judge_rules(self._rows, rules, team, self.drawn.scoring_seconds, self.thresholds)

    def rule_labels(self, team: Team) -> Array:
        return find_labels(self._rows[0], self.thresholds[0], team, self.drawn.scoring_seconds)
