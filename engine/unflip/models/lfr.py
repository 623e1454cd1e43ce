"""`lfr`: the benchmark of Lancichinetti, Fortunato and Radicchi (2008), drawn by NetworKit."""

import contextlib
import itertools
import threading
from functools import partial
from typing import Any

import numpy as np

from unflip.arrays import Array
from unflip.checks import chance, whole_number, within
from unflip.jit.streams import stream_key
from unflip.models.base import MODELS
from unflip.models.generated import Generated
from unflip.parameters.fields import Parameter
from unflip.relations.relation import Relation, from_pairs

_MOST_DRAWS = 200
_generator = threading.Lock()  # NetworKit has one seed for the whole process


def _count(title: str) -> Parameter:
    return Parameter(title=title, check=partial(whole_number, least=1), whole=True)


@MODELS.add
class Lfr(Generated):
    name, libraries, measures = "lfr", ("networkit",), ("realised_mu",)

    mu: float = Parameter(
        title="share of links that leave a class, mu",
        check=chance,
        required=True,
        span=(0.05, 0.95),
    ).field()
    degree: int = _count("mean degree").field(20)
    max_degree: int = _count("largest degree").field(50)
    degree_exponent: float = Parameter(title="exponent of the degrees", check=within(1, 10)).field(
        2.0
    )
    min_size: int = _count("smallest class").field(20)
    max_size: int = _count("largest class").field(100)
    size_exponent: float = Parameter(title="exponent of the sizes", check=within(1, 10)).field(1.0)

    @property
    def expected_links(self) -> float:
        return self.n * self.degree / 2

    def check(self) -> None:
        super().check()
        for small, large in (("degree", "max_degree"), ("min_size", "max_size"), ("max_size", "n")):
            if (low := getattr(self, small)) > (high := getattr(self, large)):
                raise ValueError(f"lfr needs {small} to be at most {large}, and {low} > {high}")
        if self.max_degree >= self.n or self.n < 2 * self.min_size:
            raise ValueError(f"n = {self.n} is too small for lfr's max_degree, or for two classes")
        crowded = (1 - self.mu) * self.max_degree > 0.7 * self.max_size
        narrow = self.max_size < 2 * self.min_size or self.n < 3 * self.max_size
        self._generate(self.key(0), whole=crowded or narrow)  # else nearly every draw will do

    def _fits(self, sizes: list[int]) -> bool:
        """NetworKit gives any items that are left over to a class, however large it is."""
        return len(sizes) > 1 and max(sizes) <= self.max_size

    def _generate(self, key: Array, whole: bool = True) -> Any:
        """The first draw of this stream that is realizable. Unless `whole`, only its degrees."""
        import networkit

        with _generator, contextlib.ExitStack() as stack:
            stack.callback(networkit.setNumberOfThreads, networkit.getMaxNumberOfThreads())
            networkit.setNumberOfThreads(1)  # the graph of a seed depends on their number
            for attempt in range(_MOST_DRAWS):
                networkit.setSeed(int(stream_key(key.tolist(), attempt)[0]), False)
                lfr = networkit.generators.LFRGenerator(self.n)
                try:
                    lfr.generatePowerlawDegreeSequence(
                        self.degree, self.max_degree, -self.degree_exponent
                    )
                    lfr.generatePowerlawCommunitySizeSequence(
                        self.min_size, self.max_size, -self.size_exponent
                    )
                    lfr.setMu(self.mu)
                    if not whole or self._fits(lfr.run().getPartition().subsetSizes()):
                        return lfr
                    cause = "n items do not split into several classes of those sizes"
                except RuntimeError as error:
                    cause = str(error)
        raise ValueError(f"no graph was realizable in {_MOST_DRAWS} draws at {self}: {cause}")

    def draw(self, key: Array) -> tuple[Relation, Array]:
        graph = (lfr := self._generate(key)).getGraph()
        ends = np.fromiter(itertools.chain.from_iterable(graph.iterEdges()), np.int32)
        labels = np.array(lfr.getPartition().getVector())
        return from_pairs(self.n, ends.reshape(-1, 2), guess=False), labels
