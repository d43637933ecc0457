"""The memory and cores that this process may use, and whether work fits, before it starts."""

import functools
import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path, PurePosixPath

_TRIFLE = 2**24  # Bytes that are not worth the look at the limits.


class TooLargeError(ValueError, MemoryError):
    """Work that was refused because it cannot fit in memory."""


def require_memory(what: str, needed: int, advice: str = "ask for fewer") -> None:
    """Refuse `what`, such as "1,000 states", unless `needed` more bytes can be had."""
    if needed > _TRIFLE:
        room, limit = _room()
        if needed > room:
            raise TooLargeError(
                f"{what} would take {_size(needed)} of memory, and {limit} leaves "
                f"{_size(max(room, 0))}: {advice}"
            )


def how_many_fit(wanted: int, bytes_each: int) -> int:
    """For work that can make do with less: from 1 to `wanted`, within half of what is left."""
    if wanted == 1 or wanted * bytes_each <= _TRIFLE:
        return wanted
    return max(1, min(wanted, _room()[0] // 2 // bytes_each))


def _room() -> tuple[int, str]:
    """The bytes left under the tightest limit, and its name."""
    rooms = [(sys.maxsize, "the address space")]
    if sys.platform != "win32":
        import resource

        page = os.sysconf("SC_PAGE_SIZE")
        pages = words_in(PROCESS / "statm") or ["0"] * 6
        mapped, resident, of_files, _, _, data = (int(count) * page for count in pages[:6])
        held = resident - of_files  # The system can drop a file's pages and read them again.
        rooms += [(os.sysconf("SC_PHYS_PAGES") * page - held, "this machine")]
        rooms += [(limit - held, "the container's limit") for limit in memory_limits()]
        for kind, used, flag in (
            (resource.RLIMIT_AS, mapped, "v"),
            (resource.RLIMIT_DATA, data, "d"),
        ):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                rooms += [(limit - used, f"the process's limit (ulimit -{flag})")]
    return min(rooms)


def _size(count: int) -> str:
    exact = Decimal(count)  # A float could overflow.
    return f"{exact / 10**6:,.0f} MB" if count < 10**9 else f"{exact / 10**9:,.1f} GB"


# The limits that Docker, Kubernetes and Slurm set through Linux's control groups


PROCESS = Path("/proc/self")
_GROUPS = Path("/sys/fs/cgroup")


def memory_limits() -> list[int]:
    """In bytes."""
    return [limit for (limit,) in _limits("memory", ["memory.limit_in_bytes"], "memory.max")]


@functools.cache  # Every step on several threads asks.
def cpu_limits() -> list[int]:
    """In whole cores, rounded up."""
    limits = _limits("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"], "cpu.max")
    return [math.ceil(quota / period) for quota, period in limits]


def words_in(path: Path, separator: str | None = None) -> list[str]:
    """Those of one of the system's files, or none where there is no such file."""
    with suppress(OSError):
        return os.fsdecode(path.read_bytes()).strip().split(separator)
    return []


def _limits(controller: str, version_1: list[str], version_2: str) -> Iterator[list[int]]:
    """The numbers in those files, for this process's group and each above it that has a limit."""
    for line in words_in(PROCESS / "cgroup", "\n"):
        controllers, _, group = line.partition(":")[2].partition(":/")
        if controllers and controller not in controllers.split(","):
            continue
        names = version_1 if controllers else [version_2]
        for folder in (PurePosixPath(group), *PurePosixPath(group).parents):
            words = [w for name in names for w in words_in(_GROUPS / controllers / folder / name)]
            if words and all(word.isdecimal() for word in words):  # No limit is "max", or -1.
                yield [int(word) for word in words]
