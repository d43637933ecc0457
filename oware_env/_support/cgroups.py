"""The limits that Docker, Kubernetes and Slurm set through Linux's control groups."""

import functools
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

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
