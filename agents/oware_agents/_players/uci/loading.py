"""Making the hosted agent on a thread of its own, since a first run has kernels to compile."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from numba.core import event

from oware_agents._search.thinking import warm_up
from oware_env import Agent, make_agent
from oware_env.kernels.uncompiled import compile_rules, uncompiled_rules

_SECONDS_TO_ABANDON = 6.0


class _Abandoned(BaseException):
    """Unwinds the compiler. A process that exits with LLVM at work can crash."""


class Loading(event.Listener):
    """Until it is done, no other thread may call a kernel: that would wait for the compiler."""

    def __init__(self, make: Callable[[], Agent]) -> None:
        self._agent: Agent | None = None
        self._error: BaseException | None = None
        self._abandoned = False
        self._done, self._done_or_compiling = threading.Event(), threading.Event()
        self._meanwhile = ExitStack()
        self._meanwhile.enter_context(uncompiled_rules())
        self._meanwhile.enter_context(event.install_listener("numba:run_pass", self))
        self._thread = threading.Thread(target=self._load, args=(make,), daemon=True)
        self._thread.start()

    @property
    def done(self) -> bool:
        return self._done.is_set()

    def agent(self, seconds: float | None = 0) -> Agent | None:
        """The agent, if it is ready within `seconds`. A failure to make it is raised here."""
        if not self._done.wait(seconds):
            return None
        if self._error is not None:
            raise self._error
        return self._agent

    def wait_unless_compiling(self, seconds: float) -> Agent | None:
        """Kernels that are cached load in a moment, and that is worth waiting for."""
        self._done_or_compiling.wait(seconds)
        return self.agent()

    def close(self) -> None:
        self._abandoned = True
        self._done.wait(_SECONDS_TO_ABANDON)
        self._meanwhile.close()
        if self._agent is not None:
            self._agent.close()

    def on_start(self, _event: Any) -> None:
        if threading.current_thread() is self._thread:
            self._done_or_compiling.set()
            if self._abandoned:
                raise _Abandoned

    def on_end(self, _event: Any) -> None:
        pass

    def _load(self, make: Callable[[], Agent]) -> None:
        try:
            self._agent = make()
            warm_up(self._agent)
            # What asking a user's function runs, and playing the moves of `position`.
            game = self._agent.game
            anyone = make_agent(lambda _observation, mask: mask.argmax(), game, 0)
            action = anyone.act(start := game.initial_state())
            compile_rules(start.packed, action, game.rules)
        except BaseException as error:
            self._error = error
        finally:
            self._meanwhile.close()
            self._done.set()
            self._done_or_compiling.set()
