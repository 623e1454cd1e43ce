"""From a user's request to checked tracks of work. Nothing here runs a trial."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from unflip.memory import BYTES_PER_ITEM, require_memory
from unflip.methods.peers import BYTES_PER_LINK
from unflip.methods.table import Method, find_method, own_method
from unflip.model.parameters import MAX_COUNT, Setting, check_told, make_setting
from unflip.rare.effort import Splitting, check_splitting, run_bytes
from unflip.relations.costs import choose_storage, trial_bytes, trial_seconds
from unflip.relations.packed import packed_bytes
from unflip.sweeps.batches import Batch
from unflip.sweeps.stopping import Stopping

MAX_CELLS = 10**6
DEFAULT_RUNS = 16
_PYTHON_SECONDS = 1e-4  # the least that a method costs outside the fused kernel


@dataclass(frozen=True)
class Track:
    """The cells that share one setting's instances."""

    batch: Batch  # its first trial, for all the methods
    stopping: Stopping
    seconds: float  # a guess at one trial
    bytes: float


def listed(name: str, value: Any) -> list[Any]:
    """One value or several, as a list."""
    single = isinstance(value, str | Mapping) or not isinstance(value, Iterable)
    values = [value] if single else list(itertools.islice(value, MAX_CELLS + 1))
    if not values:
        raise ValueError(f"{name} is an empty list")
    return values


def find_methods(value: Any) -> tuple[Method, ...]:
    """Names, callables, and mappings from a name to a callable."""
    methods: dict[str, tuple[Any, Method]] = {}
    for entry in listed("method", value):
        for name, source in entry.items() if isinstance(entry, Mapping) else [(None, entry)]:
            method = find_method(source) if name is None else own_method(name, source)
            earlier = methods.setdefault(method.name, (source, method))[0]
            if callable(source) and callable(earlier) and source != earlier:
                raise ValueError(
                    f"two methods are both called {method.name}: name them, as in "
                    "method={'mine': function}"
                )
    return tuple(method for _, method in methods.values())


def grid(
    n: Any, p: Any, epsilon: Any, shares: tuple[int, ...], seed: Any, methods: int
) -> list[Setting]:
    """Every distinct setting, with n changing fastest."""
    axes = [listed("epsilon", epsilon), listed("p", p), listed("n", n)]
    if (cells := methods * math.prod(map(len, axes))) > MAX_CELLS:
        raise ValueError(f"{cells:,} cells is over the limit of {MAX_CELLS:,}")
    settings = (make_setting(n, p, each, shares, seed) for each, p, n in itertools.product(*axes))
    return list(dict.fromkeys(settings))


def default_trials(setting: Setting, methods: Iterable[Method]) -> int:
    """A round number that takes a few seconds. It is the same on every machine."""
    n, slowness = setting.n, max(method.slowness for method in methods)
    rows = min(n * n * (1 + n / 3000) / 80, n * (1 + (n * setting.p) ** 2 / 6))
    trials = min(max(5e7 / slowness / (rows + (300 if slowness > 1 else 0)), 10), 100_000)
    power = 10 ** int(math.log10(trials))
    return power * max(step for step in (1, 2, 5) if step * power <= trials)


def _extra_bytes(setting: Setting, method: Method, storage: str) -> float:
    """What a method that returns labels needs, beside the instance."""
    n, shares = setting.n, setting.shares
    if method.cuts:
        return 0
    if not method.library:
        return BYTES_PER_ITEM * n + packed_bytes(n) * (storage == "dense")
    inside = sum(share**2 for share in shares) / sum(shares) ** 2 if shares else 0.5
    links = n * n / 2 * (inside + setting.p * (1 - 2 * inside))
    return BYTES_PER_LINK * links if method.library == "igraph" else min(5 * n * n, 80 * links)


def plan_track(
    setting: Setting,
    methods: tuple[Method, ...],
    splitting: Splitting | None,
    storage: Any,
    trials: int | None,
    failures: int | None,
    precision: float | None,
    timed: bool,
) -> Track:
    """Check that every method can run on this setting, and size up the work."""
    for method in methods:
        if splitting:
            check_splitting(method, setting, splitting)
        if "p" in method.told:
            check_told(method.name, setting.n, setting.p, setting.epsilon if method.cuts else None)
    scored = any(method.cuts for method in methods)
    storage = choose_storage(setting, storage, scored)
    seconds, need = trial_seconds(setting, storage), trial_bytes(setting, storage, scored)
    if splitting:
        seconds = 2e-9 * len(methods) * splitting.population * splitting.mixing * setting.n**3
        need = run_bytes(setting, splitting)
    elif others := [method for method in methods if not method.cuts]:
        seconds += sum(_PYTHON_SECONDS + method.slowness * seconds for method in others)
        hungriest = max(others, key=lambda method: _extra_bytes(setting, method, storage))
        need += _extra_bytes(setting, hungriest, storage)
        require_memory(need, f"{hungriest.name} at n = {setting.n:,}, p = {setting.p:g}")
    if trials is None:
        usual = DEFAULT_RUNS if splitting else default_trials(setting, methods)
        trials = MAX_COUNT if timed else 100 * usual if failures or precision else usual
    batch = Batch(setting, methods, splitting, storage)
    return Track(batch, Stopping(trials, failures, precision), seconds, need)
