"""The clock for thinking time. It stands still while Numba compiles or loads a kernel.

No warm-up can foresee every kernel that a move will need, least of all those of a user's agent.
"""

import threading
import time

from numba.core import event


class ThinkingClock(event.Listener):
    """Any thread's compiling stops it, since a compiler holds the GIL and so holds up the rest."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._compilers = 0
        self._stopped_at = 0.0
        self._lost = 0.0
        self.compilations = 0

    def now(self) -> float:
        with self._lock:
            return (self._stopped_at if self._compilers else time.monotonic()) - self._lost

    def on_start(self, _event: event.Event) -> None:
        with self._lock:
            if not self._compilers:
                self._stopped_at = time.monotonic()
            self._compilers += 1
            self.compilations += 1

    def on_end(self, _event: event.Event) -> None:
        with self._lock:
            if self._compilers == 1:
                self._lost += time.monotonic() - self._stopped_at
            # A compiler may have started before this clock was listening.
            self._compilers = max(self._compilers - 1, 0)


CLOCK = ThinkingClock()
event.register("numba:compiler_lock", CLOCK)
