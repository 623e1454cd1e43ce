"""What a trial of a setting is expected to cost in each storage, and the choice between them."""

from unflip.memory import bytes_for, require_memory
from unflip.models.planted.noise import most_flips
from unflip.models.planted.setting import Setting
from unflip.relations.costs import blocks_seconds, packed_scoring_bytes, packed_seconds
from unflip.relations.dense.packed import packed_bytes
from unflip.relations.dense.summed_rows import MOST_CLASSES
from unflip.relations.sparse.block_rows import block_rows_bytes
from unflip.relations.sparse.blocks import MAX_ENTRIES, check_entries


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


def choose_storage(setting: Setting, storage: str, scored: bool) -> str:
    """The storage to use: for `auto`, the faster one that fits. Refuses what will not fit."""
    entries = 2 * most_flips(setting)
    if scored and not setting.noise.blocks:  # sparse rows are scored as flips of the true classes
        storage = "dense"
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
