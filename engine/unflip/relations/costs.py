"""What a trial is expected to cost in each storage, and the choice between them.

The estimates pick the storage and size the slices and batches; no result
depends on them. They are fitted to one AVX-512 core (benchmarks/test_storage.py).
"""

from typing import Any

from unflip.checks import one_of
from unflip.compiling import HAS_VECTOR_POPCOUNT
from unflip.memory import available_bytes, require_memory
from unflip.model.noise import most_flips
from unflip.model.settings import Setting
from unflip.relations.block_rows import block_rows_bytes
from unflip.relations.blocks import MAX_ENTRIES, check_entries
from unflip.relations.packed import packed_bytes
from unflip.relations.packed_rows import packed_rows_bytes

_FITS_ANYWHERE = 1 << 26
STORAGES = ("auto", "dense", "sparse")
_PRODUCT = 2e-13 if HAS_VECTOR_POPCOUNT else 9e-13


def packed_seconds(n: int) -> float:
    return 5e-8 * n + 5.3e-10 * n**2 + _PRODUCT * n**3


def blocks_seconds(n: int, flips: float, paths: float) -> float:
    """`paths` counts the walks of two flips."""
    return 4e-7 + 8e-9 * n + 1.06e-7 * flips + 5e-9 * paths


def trial_seconds(setting: Setting, storage: str) -> float:
    """The expected time of a whole trial of a cut rule."""
    n, flips = setting.n, setting.expected_flips
    if storage == "dense":
        return packed_seconds(n)
    return blocks_seconds(n, flips, 2 * flips * (1 + n * setting.flip_share))


def trial_bytes(setting: Setting, storage: str, scored: bool) -> float:
    """The memory of a whole trial of a cut rule, or if not `scored` of the instance and a copy."""
    n, flips = setting.n, most_flips(setting)
    if storage == "dense":
        instance = packed_bytes(n) + setting.max_classes * n / 8
        rows: float = packed_rows_bytes(n, 1)
    else:
        instance = 16 * flips + 4 * n
        rows = block_rows_bytes(n, setting.max_classes, 2 * flips, 1)
    return 4 * n + instance + (rows + 20 * n if scored else instance)


def choose_storage(setting: Setting, storage: Any, scored: bool) -> str:
    """The storage to use: for `auto`, the faster one that fits. Refuses what will not fit."""
    storage = one_of("storage", storage, STORAGES)
    entries = 2 * most_flips(setting)
    if storage == "auto":
        choices = ["dense"] if entries > MAX_ENTRIES else ["dense", "sparse"]
        storage = min(choices, key=lambda choice: trial_seconds(setting, choice))
        need = trial_bytes(setting, storage, scored)
        if need > _FITS_ANYWHERE and need > available_bytes():
            storage = min(choices, key=lambda choice: trial_bytes(setting, choice, scored))
    purpose = f"a trial at {setting} in {storage} storage"
    require_memory(trial_bytes(setting, storage, scored), purpose)
    if storage == "sparse":
        check_entries(entries, purpose, 0)
    return storage
