"""The settings of subset simulation, and its limits."""

from dataclasses import dataclass
from typing import Any

from unflip.memory import require_memory
from unflip.methods.table import Method
from unflip.model.noise import most_flips
from unflip.model.parameters import Setting, positive_number, whole_number

MAX_N = 2000
DEFAULT_POPULATION = 1000


@dataclass(frozen=True)
class Splitting:
    """How hard each run works: its instances, and a factor on the steps at each level."""

    population: int = DEFAULT_POPULATION
    mixing: float = 1.0


def make_splitting(population: Any, mixing: Any) -> Splitting:
    """Check users' settings, and fill in those that are None."""
    population = DEFAULT_POPULATION if population is None else population
    mixing = positive_number("mixing", 1.0 if mixing is None else mixing)
    return Splitting(whole_number("population", population, 20, 10**7), mixing)


def flip_capacity(setting: Setting) -> int:
    return min(most_flips(setting) + 6 * setting.n, setting.n * (setting.n - 1) // 2)


def run_bytes(setting: Setting, splitting: Splitting) -> float:
    return 4 * splitting.population * (8 * flip_capacity(setting) + 4 * setting.n) + setting.n**2


def check_splitting(method: Method, setting: Setting, splitting: Splitting) -> None:
    """Refuse what splitting cannot do."""
    if not method.cuts:
        raise ValueError(f"splitting works for bernstein and thesis, not for {method.name}")
    if setting.n > MAX_N:
        raise ValueError(f"splitting is limited to n = {MAX_N}, and n = {setting.n:,}")
    require_memory(run_bytes(setting, splitting), f"splitting at n = {setting.n}")
