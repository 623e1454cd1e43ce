"""How much memory may be taken, and refusing work that needs more."""

import math
from collections.abc import Iterator
from pathlib import Path

import psutil

BYTES_PER_ITEM = 150  # to search among items and count the errors, beside the relation itself
_ALWAYS_FITS = 1 << 24
_CGROUP_FILES = (  # (mount, limit, use, reclaimable part of the use): cgroups v2, then v1
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def container_headroom(
    root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> Iterator[int]:
    """Bytes left under each limit that a container or a batch system sets on this process."""
    lines = membership.read_text().splitlines() if membership.exists() else []
    groups = {Path(line.split(":", 2)[2].lstrip("/")) for line in lines}
    for group in groups.union(*(group.parents for group in groups)):
        for mount, limit, use, reclaimable in _CGROUP_FILES:
            folder = root / mount / group
            try:
                left = int((folder / limit).read_text()) - int((folder / use).read_text())
                figures = (folder / "memory.stat").read_text().split()
                yield left + int(figures[figures.index(reclaimable) + 1])
            except (OSError, ValueError):  # no such group, or its limit is "max"
                continue


def _process_headroom() -> Iterator[int]:
    """Bytes left under `ulimit -v` and `ulimit -d`, on systems that enforce them."""
    process = psutil.Process()
    for name, use in (("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")):
        if hasattr(psutil, name) and (limit := process.rlimit(getattr(psutil, name))[0]) >= 0:
            yield max(limit - getattr(process.memory_info(), use), 0)


def available_bytes() -> int:
    """The memory that this process can still take."""
    return min([psutil.virtual_memory().available, *container_headroom(), *_process_headroom()])


def bytes_for(wanted: float) -> float:
    """The memory that work of this size may take. Asking takes longer than tiny work does."""
    return available_bytes() if wanted > _ALWAYS_FITS else math.inf


def describe_bytes(count: float) -> str:
    """For example '1.5 GiB'."""
    units = ("KiB", "MiB", "GiB", "TiB", "PiB")
    power = min(max((int(count).bit_length() - 1) // 10, 1), len(units))
    return f"{count / 1024**power:,.1f} {units[power - 1]}"


def require_memory(count: float, purpose: str) -> None:
    """Refuse, before any is taken, what will not fit."""
    if count > (available := bytes_for(count)):
        raise ValueError(
            f"{purpose} needs about {describe_bytes(count)} of memory, "
            f"and {describe_bytes(available)} is available"
        )
