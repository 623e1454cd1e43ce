"""`components`: the connected pieces, by SciPy."""

from typing import Any

from unflip.methods.base import METHODS, Context, Found, Method
from unflip.models.base import Model
from unflip.relations.relation import Relation


@METHODS.add
class Components(Method):
    name, libraries, slowness = "components", ("scipy",), 10

    @staticmethod
    def convert(relation: Relation) -> Any:
        return relation.to_sparse()

    def extra_bytes(self, model: Model, storage: str) -> float:
        return 64 * model.expected_links

    def find(self, converted: Any, context: Context) -> Found:
        from scipy.sparse.csgraph import connected_components

        return Found(connected_components(converted, connection="strong")[1])  # as it is symmetric
