"""The peers in igraph."""

import random
import threading
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from unflip.checks import positive_number, whole_number
from unflip.methods.base import METHODS, Context, Found, Method
from unflip.models.base import Model
from unflip.parameters.fields import Parameter
from unflip.relations.relation import Relation

_BYTES_PER_LINK = 160
_RESOLUTION = Parameter(title="resolution", check=positive_number)
_igraph_random = threading.Lock()  # igraph has one generator for the whole process


@dataclass(frozen=True, kw_only=True)
class GraphPeer(Method):
    libraries, slowness = ("igraph",), 300

    @staticmethod
    def convert(relation: Relation) -> Any:
        import igraph

        first, second = relation.pairs(bytes_each=_BYTES_PER_LINK // 2)
        return igraph.Graph(relation.n, zip(first.tolist(), second.tolist(), strict=True))

    def extra_bytes(self, model: Model, storage: str) -> float:
        return _BYTES_PER_LINK * model.expected_links

    def cluster(self, graph: Any) -> Any:
        raise NotImplementedError

    def find(self, converted: Any, context: Context) -> Found:
        import igraph

        with _igraph_random:
            igraph.set_random_number_generator(random.Random(repr(context.seed)))
            try:
                return Found(np.array(self.cluster(converted).membership))
            finally:
                igraph.set_random_number_generator(random)


@METHODS.add
class Leiden(GraphPeer):
    """The constant Potts model. At resolution 1/2 it seeks the fewest flips."""

    name = "leiden"

    resolution: float = _RESOLUTION.field(0.5)

    def cluster(self, graph: Any) -> Any:
        return graph.community_leiden("CPM", resolution=self.resolution, n_iterations=2)


@METHODS.add
class LeidenModularity(GraphPeer):
    name = "leiden-modularity"

    resolution: float = _RESOLUTION.field(1.0)

    def cluster(self, graph: Any) -> Any:
        return graph.community_leiden("modularity", resolution=self.resolution, n_iterations=2)


@METHODS.add
class Louvain(GraphPeer):
    name = "louvain"

    def cluster(self, graph: Any) -> Any:
        return graph.community_multilevel()


@METHODS.add
class Modularity(GraphPeer):
    name = "modularity"

    def cluster(self, graph: Any) -> Any:
        return graph.community_fastgreedy().as_clustering()


@METHODS.add
class Infomap(GraphPeer):
    name = "infomap"

    restarts: int = Parameter(check=partial(whole_number, least=1), whole=True).field(1)

    def cluster(self, graph: Any) -> Any:
        return graph.community_infomap(trials=self.restarts)
