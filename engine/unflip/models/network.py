"""`network`: a user's links and known classes, shuffled in each trial, and perhaps made noisy."""

import functools
import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from unflip.arrays import Array
from unflip.checks import chance
from unflip.jit.streams import MOVES, draw_units, stream_key
from unflip.messages import say
from unflip.models.base import MODELS
from unflip.models.block_links import draw_labels, draw_links
from unflip.models.generated import Generated
from unflip.parameters.fields import Parameter
from unflip.parameters.lists import is_quoted, split
from unflip.relations.labels import renumber
from unflip.relations.relation import Relation, from_pairs
from unflip.saving import naming, user_path


@dataclass(frozen=True)
class File(Parameter):
    formulas: bool = False
    required: bool = True

    def read(self, text: str, label: str) -> list[Any]:
        return [part[1:-1] if is_quoted(part) else part for part in split(text)]

    def resolve(self, name: str, value: Any, n: int, t: float | None = None) -> str:
        user_path(value)
        return os.fspath(value)


class _Content(NamedTuple):
    pairs: Array
    labels: Array
    digest: str


@functools.lru_cache(maxsize=8)
def _read(links: Path, truth: Path, threshold: float | None, stamps: object) -> _Content:
    """An item that only the truth lists has no link."""
    from unflip.files.labels import read_labels  # and Arrow
    from unflip.files.reading import read

    try:
        named = read(links, threshold=threshold)
    except ValueError as error:
        advice = "network takes only threshold=T, so save the links as a plain list for any other"
        raise ValueError(
            f"{error}" + f". Of those options, {advice}" * (" --" in str(error))
        ) from None
    if not named.relation.complete:
        raise ValueError(f"{links} has pairs that were not seen, which network does not take")
    labels, notes = read_labels(truth, named.items, others=True)
    for path, some in ((links, named.notes), (truth, notes)):
        if some:
            say(f"Note: {path}: {'; '.join(some)}.")
    pairs, labels = np.column_stack(named.relation.pairs()), renumber(labels)
    unlinked = labels[named.relation.n :]
    if 2 * np.count_nonzero(np.bincount(labels)[unlinked] > 1) > labels.size:
        raise ValueError(
            f"{truth} does not go with {links}: {unlinked.size:,} of its {labels.size:,} items are "
            "not there, though most of those have others in their class"
        )
    digest = hashlib.blake2b(pairs.tobytes() + labels.tobytes(), digest_size=6).hexdigest()
    return _Content(pairs, labels, digest)


def _content(links: str, truth: str, threshold: float | None) -> _Content:
    paths, stamps = (user_path(links), user_path(truth)), []
    for path in paths:
        with naming(path):
            status = path.stat()
        stamps.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return _read(*paths, threshold, tuple(stamps))


@MODELS.add
class Network(Generated):
    """It carries the files' content to the workers. A digest of that is its version."""

    name = "network"

    links: str = File().field()
    truth: str = File().field()
    missed: float = Parameter(title="share of links dropped", check=chance, span=(0, 1)).field(0.0)
    false: float = Parameter(title="chance of a false link", check=chance).field(0.0)
    threshold: float | None = Parameter(title="least weight of a link", formulas=False).field()
    content: Any = field(default=None, compare=False, repr=False)

    @property
    def version(self) -> str:  # type: ignore[override]
        return f"1-{self.content.digest}"

    def at(self, written: Mapping[str, Any], seed: Any = 0, t_is_used: bool = False) -> Self:
        files = self.given({x: written.get(x) for x in ("links", "truth", "threshold")}, 0)
        content = _content(files.links, files.truth, files.threshold)
        if written.get("n") not in (None, n := content.labels.size):
            raise ValueError(f"{files.links} and {files.truth} have {n:,} items: leave out n")
        model = super().at({**written, "n": n}, seed, t_is_used)
        return model.with_values({"content": content}, model.formulas)

    @property
    def expected_links(self) -> float:
        return len(self.content.pairs) + self.false * self.n**2 / 2

    def key(self, trial: int) -> Array:
        """The files' names play no part."""
        return stream_key(self.seed, self.content.digest, self.missed, self.false, trial)

    def draw(self, key: Array) -> tuple[Relation, Array]:
        real, labels, _ = self.content
        pairs = real[draw_units(key, 0, MOVES, len(real)) >= self.missed]
        if self.false:
            added = draw_links(key, np.zeros(self.n, np.int32), np.array([[self.false]]), None)
            keys, taken = (np.sort(x, axis=1) @ np.array([self.n, 1]) for x in (added, real))
            pairs = np.vstack([pairs, added[~np.isin(keys, taken)]])
        places = draw_labels(key, np.ones(self.n, np.int32))
        return from_pairs(self.n, places[pairs], guess=False), labels[np.argsort(places)]
