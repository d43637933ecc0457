"""Any agent as a UCI engine. It thinks on a second thread, so `stop` and `isready` get through."""

import importlib.metadata
import math
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TextIO

from oware_agents._minimax.agent import Minimax
from oware_agents._thinking import Terms, Thinker, Thought
from oware_agents._uci.commands import read_position, read_terms
from oware_env._agent import Agent
from oware_env._checks import shown
from oware_env._notation import move_letter
from oware_env._state import State
from oware_env._threads import time_limit

NO_MOVE = "0000"
_IGNORED = ("debug", "setoption", "register")
_SECONDS_TO_QUIT = 2.0


class Host:
    def __init__(self, agent: Agent, output: TextIO) -> None:
        self._agent, self._output = agent, output
        self._state: State | None = agent.game.initial_state()
        self._terms = Terms()
        self._search: threading.Thread | None = None
        self._quitting = threading.Event()
        self._speaking = threading.Lock()

    def serve(self, lines: Iterable[str]) -> None:
        """Answer commands until `quit`, or until they run out and the last one is answered."""
        try:
            for words in filter(None, map(str.split, lines)):
                if words[0] == "quit":
                    return
                try:
                    self._obey(words[0], words[1:])
                except ValueError as error:
                    self._complain(error)
            self._finish_search()
        finally:
            self._quitting.set()
            self._terms.stop.set()
            if self._search is not None:
                self._search.join(_SECONDS_TO_QUIT)

    def _obey(self, command: str, words: list[str]) -> None:
        if command == "uci":
            self._say(
                f"id name oware-env {importlib.metadata.version('oware-env')} {self._agent.name}"
            )
            self._say("id author the oware-env authors")
            self._say("uciok")
        elif command == "isready":
            self._say("readyok")
        elif command == "ucinewgame":
            self._state = self._agent.game.initial_state()
        elif command == "position":
            self._state = None  # If this fails, the previous position must not be answered for.
            self._state = read_position(self._agent.game, words)
        elif command == "go":
            self._finish_search()
            self._go(words)
        elif command in ("stop", "ponderhit"):
            self._terms.stop.set()
        elif command not in _IGNORED:
            raise ValueError(f"unknown command {shown(command)}")

    def _go(self, words: list[str]) -> None:
        try:
            if self._state is None:
                raise ValueError("there is no position: the last one given could not be read")
            if self._state.over:
                raise ValueError(f"the game is over in {self._state}")
            self._terms = read_terms(words, self._state.turn)
        except ValueError as error:
            self._complain(error)
            self._say(f"bestmove {NO_MOVE}")
            return
        self._search = threading.Thread(
            target=self._answer, args=(self._state, self._terms), daemon=True
        )
        self._search.start()

    def _finish_search(self) -> None:
        if self._terms.infinite:
            self._terms.stop.set()
        if self._search is not None:
            self._search.join()

    def _answer(self, state: State, terms: Terms) -> None:
        letter, started = NO_MOVE, time.monotonic()
        with suppress(OSError):  # The other program has gone, which the reading thread will see.
            try:
                for thought in self._thoughts(state, terms):
                    letter = move_letter(state.turn, thought.action)
                    self._say(_info(thought, letter, time.monotonic() - started))
            except Exception as error:  # Whatever the agent raises, a `go` is owed an answer.
                if not self._quitting.is_set():
                    self._complain(error)
            if terms.infinite:
                terms.stop.wait()
            self._say(f"bestmove {letter}")

    def _thoughts(self, state: State, terms: Terms) -> Iterator[Thought]:
        if isinstance(self._agent, Thinker):
            yield from self._agent._think(state, terms)
        elif isinstance(self._agent, Minimax):
            yield from _deepening(self._agent, state, terms)
        else:
            with time_limit(math.inf, self._quitting):
                action = self._agent.act(state)
            yield Thought(action)

    def _complain(self, error: Exception) -> None:
        self._say(f"info string error: {str(error) or type(error).__name__}")

    def _say(self, line: str) -> None:
        with self._speaking:
            print(
                "".join(c if c.isprintable() else " " for c in line), file=self._output, flush=True
            )


def warm_up(agent: Agent) -> None:
    """Compile or load the agent's kernels, so that its first move keeps its time."""
    if type(agent).__module__.startswith("oware_agents."):
        with suppress(TimeoutError, ValueError), time_limit(0.01):
            agent._choose_one(agent.game.initial_state()._position, 0)
    if isinstance(agent, Minimax):
        Minimax(agent.game, 1).act(agent.game.initial_state())
    elif isinstance(agent, Thinker):
        list(agent._think(agent.game.initial_state(), Terms(nodes=1)))


def _deepening(agent: Minimax, state: State, terms: Terms) -> Iterator[Thought]:
    """Shallower baselines first, so that there is an answer if the agent's own search is cut."""
    deepest, started = min(agent.depth, terms.depth or agent.depth), time.monotonic()
    for depth in range(1, deepest + 1):
        player = agent if depth == agent.depth else Minimax(agent.game, depth, seed=0)
        seconds, stop = terms.seconds - (time.monotonic() - started), terms.stop
        try:
            with time_limit(math.inf) if depth == 1 else time_limit(seconds, stop):
                action = player.act(state)
        except TimeoutError:
            return
        yield Thought(action, depth, player.nodes)


def _info(thought: Thought, letter: str, seconds: float) -> str:
    fields = {"depth": thought.depth, "score cp": thought.score, "nodes": thought.nodes}
    known = "".join(f"{name} {value} " for name, value in fields.items() if value is not None)
    return f"info {known}time {round(1000 * seconds)} pv {letter}"
