"""`planted`: a setting that can draw its instances, and knows what they cost."""

from unflip.arrays import Array
from unflip.models.base import MODELS
from unflip.models.planted import costs
from unflip.models.planted.draws import draw_instance, drawn_relation, empty_draw
from unflip.models.planted.setting import Setting
from unflip.relations.relation import Relation


@MODELS.add
class Planted(Setting):
    def sample(self, trial: int, storage: str, shuffled: bool = True) -> tuple[Array, Relation]:
        draw = empty_draw(self, storage, shuffled)
        draw_instance(draw, trial)
        return draw.labels, drawn_relation(draw, trial, copy=False)

    def choose_storage(self, storage: str, scored: bool) -> str:
        return costs.choose_storage(self, storage, scored)

    def trial_seconds(self, storage: str) -> float:
        return costs.trial_seconds(self, storage)

    def trial_bytes(self, storage: str, scored: bool) -> float:
        return costs.trial_bytes(self, storage, scored)
