"""What a trial is expected to cost in each storage, and the choice between them.

The estimates pick the storage and size the slices and batches; no result
depends on them. They are fitted to one AVX2 core (benchmarks/test_storage.py).
"""

from typing import Any

from unflip.checks import one_of
from unflip.compiling import HAS_VECTOR_POPCOUNT
from unflip.memory import bytes_for, require_memory
from unflip.model.noise import most_flips
from unflip.model.settings import Setting
from unflip.relations.block_rows import block_rows_bytes
from unflip.relations.blocks import MAX_ENTRIES, check_entries
from unflip.relations.packed import packed_bytes
from unflip.relations.packed_rows import packed_rows_bytes
from unflip.relations.summed_rows import MOST_CLASSES, summed_rows_bytes

STORAGES = ("auto", "dense", "sparse")
# For each n³, and each n³·(share of flips). With AVX-512 the second is a guess.
_PRODUCT, _SUMS = (3.2e-13, 2e-12) if HAS_VECTOR_POPCOUNT else (1.42e-12, 3.8e-12)
LEAST_TO_SUM = 400  # below this n, the two are too close to compile both


def _counted_seconds(n: int) -> float:
    return 8e-8 * n + 1.1e-9 * n**2 + _PRODUCT * n**3


def _summed_seconds(n: int, flip_share: float) -> float:
    return 1e-7 * n + (1.35e-9 + 5e-14 * n) * n**2 + _SUMS * flip_share * n**3


def sums_rows(n: int, flip_share: float) -> bool:
    """Whether a packed relation is scored faster by adding up rows than by counting bits."""
    return n >= LEAST_TO_SUM and _summed_seconds(n, flip_share) < _counted_seconds(n)


def packed_seconds(n: int, flip_share: float) -> float:
    return _summed_seconds(n, flip_share) if sums_rows(n, flip_share) else _counted_seconds(n)


def packed_scoring_bytes(n: int, flip_share: float, threads: int) -> int:
    return (summed_rows_bytes if sums_rows(n, flip_share) else packed_rows_bytes)(n, threads)


def blocks_seconds(n: int, flips: float, paths: float) -> float:
    """`paths` counts the walks of two flips."""
    return 6e-7 + 1.3e-8 * n + 1.6e-7 * flips + 8e-9 * paths


def summed_share(setting: Setting) -> float:
    """The share of pairs that adding up rows would visit."""
    if setting.noise.blocks and setting.max_classes > MOST_CLASSES:
        return setting.flip_share + setting.inside_shares[1]
    return setting.flip_share


def trial_seconds(setting: Setting, storage: str) -> float:
    """The expected time of a whole trial of a cut rule."""
    n, flips = setting.n, setting.expected_flips
    if storage == "dense":
        return packed_seconds(n, summed_share(setting))
    return blocks_seconds(n, flips, 2 * flips * (1 + n * setting.flip_share))


def trial_bytes(setting: Setting, storage: str, scored: bool) -> float:
    """The memory of a whole trial of a cut rule, or if not `scored` of the instance and a copy."""
    n, flips = setting.n, most_flips(setting)
    if storage == "dense":
        instance: float = packed_bytes(n) + setting.max_classes * n / 8
        rows: float = packed_scoring_bytes(n, summed_share(setting), 1)
    else:
        instance = 16 * flips + 4 * n
        rows = block_rows_bytes(n, setting.max_classes, 2 * flips, 1)
    instance *= 1 + (setting.noise.seen < 1) / 2
    return 4 * n + instance + (rows + 20 * n if scored else instance)


def choose_storage(setting: Setting, storage: Any, scored: bool) -> str:
    """The storage to use: for `auto`, the faster one that fits. Refuses what will not fit."""
    storage = one_of("storage", storage, STORAGES)
    entries = 2 * most_flips(setting)
    if storage == "auto":
        choices = ["dense"] if entries > MAX_ENTRIES else ["dense", "sparse"]
        storage = min(choices, key=lambda choice: trial_seconds(setting, choice))
        if not scored and not setting.noise.blocks and 64 * entries < setting.n**2:
            storage = choices[-1]  # other methods follow the links, not the paths of two
        need = trial_bytes(setting, storage, scored)
        if need > bytes_for(need):
            storage = min(choices, key=lambda choice: trial_bytes(setting, choice, scored))
    purpose = f"a trial at {setting} in {storage} storage"
    require_memory(trial_bytes(setting, storage, scored), purpose)
    if storage == "sparse":
        check_entries(entries, purpose, 0)
    return storage
