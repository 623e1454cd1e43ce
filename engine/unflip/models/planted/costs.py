"""What a trial of a setting is expected to cost in each storage, and the choice between them."""

from unflip.memory import bytes_for, require_memory
from unflip.models.planted.noise import most_flips
from unflip.models.planted.setting import Setting
from unflip.relations.costs import STORAGE_OF, fastest_kernel
from unflip.relations.dense.packed import packed_bytes
from unflip.relations.dense.summed_rows import MOST_CLASSES
from unflip.relations.kernels import rows_bytes
from unflip.relations.sparse.blocks import MAX_ENTRIES, check_entries


def choose_kernel(setting: Setting, storage: str) -> tuple[float, str]:
    """The expected time of a whole trial of a cut rule, and the kernel that takes it."""
    flips = 2 * setting.expected_flips / setting.n
    if STORAGE_OF.get(storage, storage) == "dense" and setting.max_classes > MOST_CLASSES:
        flips += setting.noise.blocks * setting.n * setting.inside_shares[1]  # every link is added
    return fastest_kernel(storage, setting.n, flips, flips * (1 + flips))


def trial_seconds(setting: Setting, storage: str) -> float:
    return choose_kernel(setting, storage)[0]


def trial_bytes(setting: Setting, storage: str, scored: bool) -> float:
    """The memory of a whole trial of a cut rule, or if not `scored` of the instance and a copy."""
    n, flips, classes = setting.n, most_flips(setting), setting.max_classes
    instance = packed_bytes(n) + classes * n / 8 if storage == "dense" else 16 * flips + 4 * n
    instance *= 1 + (setting.noise.seen < 1) / 2
    rows = rows_bytes(choose_kernel(setting, storage)[1], n, classes, 2 * flips, 1)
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
