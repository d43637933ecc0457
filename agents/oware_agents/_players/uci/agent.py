"""The agent `uci:COMMAND`: another program, asked for one move at a time."""

import collections
import os
import re
import shlex
import threading
import time
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from oware_agents._players.uci.commands import NOT_READY, go_command, position_command
from oware_agents._players.uci.limits import LimitWatch
from oware_agents._players.uci.process import EngineError, Process
from oware_agents._search.budget import Budget, split_budget
from oware_env import Agent, Game, IllegalMoveError, State, View
from oware_env._support.checks import real_number, shown
from oware_env.kernels.arrays import Numbers
from oware_env.notation import portable_text, read_move

DEFAULT_MILLISECONDS = 100
PATIENCE_VARIABLE = "OWARE_UCI_TIMEOUT"
_PATIENCE = 10.0  # Seconds past its time after which an engine has hung.
_STARTING_PATIENCE = 6  # As multiples of that: a program may have much to load,
_UNTIMED_PATIENCE = 30  # and a depth or a node count names no time.
_SECONDS_BETWEEN_ASKING = 0.2


class OutsideEngine(Agent):
    """Runs `arguments`, with no shell. After a failure, the next move starts it afresh."""

    batched, clocked = False, True
    _heeds_history = True

    def __init__(self, game: Game, name: str, arguments: list[str], budget: Budget) -> None:
        super().__init__(game, name, seed=0)
        self._arguments, self._budget = arguments, budget
        self._lock = threading.Lock()
        self._process: Process | None = None
        self._stores: tuple[int, int] | None = None
        self._watch, self._warned = LimitWatch(budget), False
        self._running()

    def close(self) -> None:
        if self._process is not None:
            self._process.close()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_lock": None, "_process": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def choose(self, view: View) -> Numbers:
        # Without the repetition rule, the position alone: an engine would apply it to the moves.
        lines = [list(line) for line in view.history or ([state] for state in view.states)]
        with self._lock:
            process = self._running()
            try:
                return np.array([self._ask(process, line) for line in lines], np.int64)
            except BaseException:
                # Even after Ctrl-C: its answer to this position would be taken for the next's.
                process.kill()
                raise

    def _running(self) -> Process:
        if self._process is None or not self._process.usable:
            seconds = _patience() * _STARTING_PATIENCE
            self._process, self._stores = Process(self._arguments, self._title()), None
            try:
                self._process.send("uci")
                self._process.expect("uciok", seconds)
                self._await_readiness(self._process, seconds)
            except BaseException:
                self._process.kill()
                raise
        return self._process

    def _await_readiness(self, process: Process, seconds: float) -> None:
        """`oware uci` answers before its agent can, and a stand-in's moves must not be rated."""
        deadline = time.monotonic() + _patience() * _UNTIMED_PATIENCE
        while time.monotonic() < deadline:
            heard = collections.deque[str](maxlen=16)
            process.send("isready")
            process.expect("readyok", seconds, heard.append)
            if NOT_READY not in heard:
                return
            time.sleep(_SECONDS_BETWEEN_ASKING)
        raise EngineError(f"{self._title()} is still not ready to play")

    def _ask(self, process: Process, line: Sequence[State]) -> int:
        state, patience = line[-1], _patience()
        if self._is_another_game(state):
            process.send("ucinewgame")
        self._stores = state.stores
        process.send(position_command(line))
        process.send("isready")
        process.expect("readyok", patience)
        process.send(go_command(self._budget))
        timed = self._budget.milliseconds
        seconds = self._budget.seconds + patience if timed else patience * _UNTIMED_PATIENCE
        started = time.monotonic()
        letter = "".join(process.expect("bestmove", seconds, self._watch.hear)[:1])
        forced = len(self.game.legal_moves(state)) == 1
        if (breach := self._watch.breach(time.monotonic() - started, forced)) and not self._warned:
            self._warned = True
            message = f"{self._title()} {breach}, so its results may not be those of that limit"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        try:
            return read_move(state, letter)
        except IllegalMoveError as error:
            raise EngineError(
                f"{self._title()} answered {shown(letter)} in {portable_text(state)}: {error}"
            ) from None

    def _is_another_game(self, state: State) -> bool:
        """Agents are not told when a game begins, but within one no store ever shrinks."""
        return self._stores is None or any(np.less(state.stores, self._stores))

    def _title(self) -> str:
        return f"the engine {shown(shlex.join(self._arguments))}"


def _patience() -> float:
    text = os.environ.get(PATIENCE_VARIABLE) or str(_PATIENCE)
    number = float(text) if re.fullmatch(r"[0-9]*\.?[0-9]+", text.strip()) else text
    return real_number(f"{PATIENCE_VARIABLE}, in seconds,", number, 0.01)


def _split(command: str) -> list[str]:
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if os.name == "nt":
        words.escape = ""  # There, a backslash separates folders.
    try:
        return [os.path.expanduser(word) for word in words]  # noqa: PTH111 (Path drops "./")
    except ValueError as error:
        raise ValueError(f"cannot read the command {shown(command)}: {error}") from None


def from_name(argument: str | None, game: Game, seed: int | None) -> Agent:
    budget, command = split_budget("uci", argument, ("ms", "nodes", "depth"))
    if not (arguments := _split(command or "")):
        raise ValueError(
            "uci needs a command to run, as in 'uci:java -jar engine.jar' or 'uci:20ms:./engine'"
        )
    return OutsideEngine(game, f"uci:{argument}", arguments, budget or Budget(DEFAULT_MILLISECONDS))
