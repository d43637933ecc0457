"""Any agent as a UCI engine. It thinks on a second thread, so `stop` and `isready` get through."""

import dataclasses
import importlib.metadata
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from typing import TextIO

from oware_agents._players.uci.commands import NOT_READY, read_go, read_position
from oware_agents._players.uci.loading import Loading
from oware_agents._players.uci.stand_in import stand_in
from oware_agents._search.budget import Budget
from oware_agents._search.thinking import Thought, can_think, think
from oware_env import Agent, Game, State
from oware_env._support.checks import shown
from oware_env._support.threads import time_limit
from oware_env.notation import move_letter

NO_MOVE = "0000"
_IGNORED = ("debug", "setoption", "register")
_SECONDS_TO_QUIT = 2.0
# How long an agent that is merely loading is waited for. Aualé gives up after 8 s.
_SECONDS_BEFORE_UCIOK = 1.0
_SECONDS_BEFORE_PLAY = 4.0
_SECONDS_BETWEEN_LOOKS = 0.01


class Host:
    """Plays the agent that `make` gives. Until that is ready, a stand-in keeps the time."""

    def __init__(self, name: str, game: Game, make: Callable[[], Agent], output: TextIO) -> None:
        self._name, self._game, self._make, self._output = name, game, make, output
        self._state: State | None = None
        self._history: list[State] | None = None
        self._budget, self._stop = Budget(), threading.Event()
        self._search: threading.Thread | None = None
        self._quitting = threading.Event()
        self._speaking = threading.Lock()

    def serve(self, lines: Iterable[str]) -> None:
        """Answer commands until `quit`, or until they run out and the last one is answered."""
        with closing(Loading(self._make)) as self._loading:
            self._obey("ucinewgame", [])
            self._loading.wait_unless_compiling(_SECONDS_BEFORE_UCIOK)
            self._serve(lines)

    def _serve(self, lines: Iterable[str]) -> None:
        patience = _SECONDS_BEFORE_PLAY
        try:
            for words in filter(None, map(str.split, lines)):
                if words[0] == "quit":
                    return
                if words[0] in ("isready", "go"):  # If the agent cannot be made, this ends it all.
                    self._loading.wait_unless_compiling(patience)
                    patience = 0
                try:
                    self._obey(words[0], words[1:])
                except ValueError as error:
                    self._complain(error)
            self._finish_search()
            self._loading.agent(None)  # Finish compiling, or the next run would be no readier.
        finally:
            self._quitting.set()
            self._stop.set()
            if self._search is not None:
                self._search.join(_SECONDS_TO_QUIT)

    def _obey(self, command: str, words: list[str]) -> None:
        if command == "uci":
            self._say(f"id name oware-env {importlib.metadata.version('oware-env')} {self._name}")
            self._say("id author the oware-env authors")
            self._say("uciok")
        elif command == "isready":
            if not self._loading.done:
                self._say(NOT_READY)
            self._say("readyok")
        elif command == "ucinewgame":
            self._state, self._history = read_position(self._game, ["startpos"])
        elif command == "position":
            self._state = None  # If this fails, the previous position must not be answered for.
            self._state, self._history = read_position(self._game, words)
        elif command == "go":
            self._finish_search()
            self._go(words)
        elif command in ("stop", "ponderhit"):
            self._stop.set()
        elif command not in _IGNORED:
            raise ValueError(f"unknown command {shown(command)}")

    def _go(self, words: list[str]) -> None:
        try:
            if self._state is None:
                raise ValueError("there is no position: the last one given could not be read")
            if self._state.over:
                raise ValueError(f"the game is over in {self._state}")
            self._budget, self._stop = read_go(words, self._state.turn), threading.Event()
        except ValueError as error:
            self._complain(error)
            self._say(f"bestmove {NO_MOVE}")
            return
        self._search = threading.Thread(
            target=self._answer, args=(self._state, self._history, self._budget), daemon=True
        )
        self._search.start()

    def _finish_search(self) -> None:
        if self._budget.infinite:
            self._stop.set()
        if self._search is not None:
            self._search.join()

    def _answer(self, state: State, history: list[State] | None, budget: Budget) -> None:
        letter, started = NO_MOVE, time.monotonic()
        with suppress(OSError):  # The other program has gone, which the reading thread will see.
            try:
                for thought in self._thoughts(state, history, budget):
                    letter = move_letter(state.turn, thought.action)
                    self._say(_info(thought, letter, time.monotonic() - started))
            except Exception as error:  # Whatever the agent raises, a `go` is owed an answer.
                if not self._quitting.is_set():
                    self._complain(error)
            if budget.infinite:
                self._stop.wait()
            self._say(f"bestmove {letter}")

    def _thoughts(
        self, state: State, history: list[State] | None, budget: Budget
    ) -> Iterator[Thought]:
        if (agent := self._loading.agent()) is None:
            # Half of the time goes on waiting for the agent, which then has the other half.
            half = budget.milliseconds and max(budget.milliseconds // 2, 1)
            budget = dataclasses.replace(budget, milliseconds=half)
            if (agent := self._awaited(budget.seconds)) is None:
                self._say(NOT_READY)
                yield stand_in(state, history)
                return
        # An agent with no answer so far has to be left to finish.
        hurried = can_think(agent)
        limit = (budget.seconds, self._stop) if hurried else (math.inf, self._quitting)
        with suppress(*[TimeoutError] * hurried), time_limit(*limit):
            yield from think(agent, state, budget, history)

    def _awaited(self, seconds: float) -> Agent | None:
        deadline = time.monotonic() + seconds
        while not self._stop.is_set() and (left := deadline - time.monotonic()) > 0:
            if self._loading.agent(min(left, _SECONDS_BETWEEN_LOOKS)) is not None:
                break
        return self._loading.agent()

    def _complain(self, error: Exception) -> None:
        self._say(f"info string error: {str(error) or type(error).__name__}")

    def _say(self, line: str) -> None:
        with self._speaking:
            print(
                "".join(c if c.isprintable() else " " for c in line), file=self._output, flush=True
            )


def _info(thought: Thought, letter: str, seconds: float) -> str:
    fields = {"depth": thought.depth, "score cp": thought.score, "nodes": thought.nodes}
    known = "".join(f"{name} {value} " for name, value in fields.items() if value is not None)
    return f"info {known}time {round(1000 * seconds)} pv {letter}"
