"""Running kernels across threads, in a way that Ctrl-C and time limits can stop.

Compiled code does not see signals. So the calling thread only runs short slices itself, and
leaves long ones to the pool, where they watch a halt flag. The pool is plain Python threads over
kernels that release the GIL: unlike OpenMP's, it can be replaced after a fork.
"""

import functools
import math
import os
import threading
import time
from collections.abc import Callable
from concurrent import futures
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

import numpy as np

from oware_env._support.checks import whole_number
from oware_env._support.limits import cpu_limits, how_many_fit

T = TypeVar("T")

HALT = np.dtype([("requested", np.int64)])
Halt = Any  # An array of one HALT record. Kernels pass `halt[0]` down: a record is one pointer.

MOST_THREADS = 256
_WORTH_A_THREAD = 4e-4  # Seconds of work below which waking a thread costs more than it saves.
_TO_WAKE = 5e-5  # Seconds by which the calling thread starts before the others.
_SHORT = 0.02  # Seconds for which the calling thread may go without looking at signals.
NEVER_HALT = np.zeros(1, HALT)


class _Limit(NamedTuple):
    deadline: float = math.inf
    stop: threading.Event | None = None

    def enforce(self) -> None:
        if time.monotonic() >= self.deadline or (self.stop and self.stop.is_set()):
            raise TimeoutError("the search ran past its time limit")


_NO_LIMIT = _Limit()
_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_limit: ContextVar[_Limit] = ContextVar("limit", default=_NO_LIMIT)


def core_count() -> int:
    """The cores that this process may use, by its affinity and any container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS, *cpu_limits())


def checked_threads(threads: int | None) -> int | None:
    return None if threads is None else whole_number("threads", threads, 1, MOST_THREADS)


class _Setting:
    """Gives a variable a value within a `with` block, at less cost than a generator."""

    def __init__(self, variable: ContextVar[T], value: T) -> None:
        self._variable, self._value = variable, value

    def __enter__(self) -> None:
        self._token = self._variable.set(self._value)

    def __exit__(self, *_: object) -> None:
        self._variable.reset(self._token)


def using_threads(threads: int | None) -> _Setting:
    """Set how many threads `spread` may use in this block. None leaves it as it is: all cores."""
    return _Setting(_threads, threads or _threads.get())


def time_limit(seconds: float, stop: threading.Event | None = None) -> _Setting:
    """Make searches in this block raise TimeoutError after `seconds`, or once `stop` is set."""
    return _Setting(_limit, _Limit(time.monotonic() + seconds, stop))


def enforce_time_limit() -> None:
    _limit.get().enforce()


def is_brief(seconds: float) -> bool:
    """Whether work is so short that `spread` would do it all in one call."""
    return seconds < _WORTH_A_THREAD


def stoppable(work: Callable[[Halt], T], seconds: float) -> T:
    """`work(halt)`, as the one item of a `spread`."""
    if is_brief(seconds):
        return work(NEVER_HALT)
    results = []
    spread(lambda _part, halt: results.append(work(halt)), 1, seconds)
    return results[0]


def spread(
    work: Callable[[slice, Halt], None], count: int, seconds_each: float, bytes_a_thread: int = 0
) -> None:
    """Call `work(part, halt)` on slices that cover range(count), on as many threads as pay and fit.

    `seconds_each` is a rough cost of one item. Work that can run long must return soon after
    `halt[0]["requested"]` is set; its results are then thrown away.
    """
    if is_brief(count * seconds_each):
        work(slice(0, count), NEVER_HALT)
        return
    threads = how_many_fit(min(_threads.get() or core_count(), count), bytes_a_thread)
    size = _slice_size(count, seconds_each, threads)
    starts, taking = iter(range(0, count, size)), threading.Lock()
    halt, limit = np.zeros(1, HALT), _limit.get()

    def take_slices() -> None:
        while not halt[0]["requested"]:
            with taking:  # Without the GIL, an iterator can give two threads the same item.
                start = next(starts, None)
            if start is None:
                return
            limit.enforce()
            work(slice(start, min(start + size, count)), halt)

    joins_in = seconds_each <= _SHORT
    jobs: list[futures.Future[None]] = []
    try:
        jobs.extend(_pool().submit(take_slices) for _ in range(threads - joins_in))
        if joins_in:
            take_slices()
        _wait_for(jobs, limit)
    except BaseException:
        halt[0]["requested"] = 1
        futures.wait(jobs)
        raise


def _slice_size(count: int, seconds_each: float, threads: int) -> int:
    """Each thread gets as many slices. The last is short, so that the caller seldom has to wait."""
    share = count * seconds_each / threads
    turns = min(4, int(share / _WORTH_A_THREAD) + 1) if threads > 1 else 1
    even = math.ceil((count + int(_TO_WAKE / seconds_each)) / (threads * turns))
    return max(1, min(even, int(_SHORT / seconds_each)))


def _wait_for(jobs: list[futures.Future[None]], limit: _Limit) -> None:
    while jobs:
        limit.enforce()
        # Waking now and then also lets Ctrl-C through where a wait cannot be interrupted.
        done, waiting = futures.wait(jobs, _SHORT, futures.FIRST_EXCEPTION)
        for job in done:
            job.result()
        jobs = list(waiting)


@functools.cache
def _pool() -> futures.ThreadPoolExecutor:
    return futures.ThreadPoolExecutor(MOST_THREADS, thread_name_prefix="oware")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
