"""Slow work, kept off the event loop and within a time limit.

Work runs on daemon threads, so that even a user's agent that never returns holds up neither a
request nor the end of the process.
"""

import asyncio
import contextvars
import math
import threading
import time
from collections.abc import Awaitable, Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from oware_env._support.threads import enforce_time_limit, time_limit

T = TypeVar("T")

MOST_SEARCHES = 4
_GRACE = 2.0  # Seconds that a search gets, after its limit, to notice it and answer.
_PATIENCE = 1.0  # Seconds for which a request waits on a preparation before it says "not yet".
_REHEARSAL = 0.25


class NotYetError(Exception):
    """The same request will be answered later. The message says what the wait is for."""


class StuckError(Exception):
    """An agent is still busy with a move whose time ran out."""


class Turns:
    """Lets an agent think about one move at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._overdue_at = math.inf

    @contextmanager
    def taken(self, seconds: float) -> Iterator[None]:
        """Wait for the turn, within the caller's time limit, to keep it for about `seconds`."""
        while not self._lock.acquire(timeout=0.02):
            if time.monotonic() > self._overdue_at:
                raise StuckError
            enforce_time_limit()
        self._overdue_at = time.monotonic() + seconds + _GRACE
        try:
            yield
        finally:
            self._overdue_at = math.inf
            self._lock.release()


class Thinker:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._searches = 0
        self._preparations: dict[Hashable, Future[Any]] = {}

    @property
    def preparing(self) -> bool:
        return not all(job.done() for job in self._preparations.values())

    def begin(self, key: Hashable, prepare: Callable[[], T]) -> Future[T]:
        """Start `prepare` in the background, unless it has been started under this key."""
        if key not in self._preparations:
            self._preparations[key] = _started(prepare)
        return self._preparations[key]

    async def prepared(self, key: Hashable, prepare: Callable[[], T], excuse: str) -> T:
        """The result of `prepare`, which runs once a key with no limit, and again if it failed."""
        job = self.begin(key, prepare)
        if not await _finished(job, _PATIENCE):
            raise NotYetError(excuse)
        if job.exception() and self._preparations.get(key) is job:
            del self._preparations[key]
        return job.result()

    async def think(self, search: Callable[[], T], abandoned: Callable[[], Awaitable[bool]]) -> T:
        """The result of `search`, or TimeoutError. It is stopped if nobody waits any longer."""
        if self._searches >= MOST_SEARCHES:
            raise NotYetError("The server is busy with other games.")
        stop = threading.Event()

        def limited() -> T:
            with time_limit(self.seconds, stop):
                return search()

        job, deadline = _started(limited), time.monotonic() + self.seconds + _GRACE
        self._searches += 1
        try:
            while not await _finished(job, 0.1):
                if await abandoned():
                    raise NotYetError("The request was withdrawn.")
                if time.monotonic() > deadline:
                    raise TimeoutError
            return job.result()
        finally:
            stop.set()
            self._searches -= 1


def rehearse(search: Callable[[float], object]) -> None:
    """Run `search(seconds)` until its kernels are compiled, which a real move has no time for."""
    for _ in range(4):
        started = time.monotonic()
        with suppress(Exception), time_limit(_REHEARSAL):  # A real move will report any failure.
            search(_REHEARSAL)
        if time.monotonic() - started < 4 * _REHEARSAL:
            return


def _started(work: Callable[[], T]) -> Future[T]:
    job: Future[T] = Future()

    def run() -> None:
        try:
            job.set_result(work())
        except Exception as error:
            job.set_exception(error)
        except BaseException as error:  # Such as sys.exit() in a user's agent.
            job.set_exception(RuntimeError(repr(error)).with_traceback(error.__traceback__))

    settings = contextvars.copy_context()  # Such as how many threads a search may use.
    threading.Thread(target=settings.run, args=[run], name="oware-thinking", daemon=True).start()
    return job


async def _finished(job: Future[Any], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not job.done() and time.monotonic() < deadline:
        await asyncio.sleep(0.005)
    return job.done()
