"""Whether work fits in the memory that this process may use, judged before the work starts."""

import os
import sys
from decimal import Decimal

from oware_env._support import cgroups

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
        pages = cgroups.words_in(cgroups.PROCESS / "statm") or ["0"] * 6
        mapped, resident, of_files, _, _, data = (int(count) * page for count in pages[:6])
        held = resident - of_files  # The system can drop a file's pages and read them again.
        rooms += [(os.sysconf("SC_PHYS_PAGES") * page - held, "this machine")]
        rooms += [(limit - held, "the container's limit") for limit in cgroups.memory_limits()]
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
