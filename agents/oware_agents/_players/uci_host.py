"""Any agent as a UCI engine. It searches on a thread, so `stop` and `isready` get through.

While the agent compiles, a timed `go` waits half its time, and then a stand-in plays. A `go` that
cannot be answered gets `info string error: ...` and `bestmove 0000`. After `go infinite` or
`go ponder`, the answer waits for `stop` or `ponderhit`.
"""

import dataclasses
import importlib.metadata
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Any, TextIO

from numba.core import event

from oware_agents._search import (
    MOST_MILLISECONDS,
    MOST_NODES,
    Budget,
    SearchResult,
    is_anytime,
    think,
    warm_up,
)
from oware_env import Agent, Game, IllegalMoveError, Oware, State, States, make_agent, make_game
from oware_env._support.checks import shown, typed_number
from oware_env._support.threads import time_limit
from oware_env.kernels.history import ended_by_repetition, first_repeat, identity
from oware_env.kernels.rules import margin_for, result_for
from oware_env.notation import move_letter, portable_text, read_move

NO_MOVE = "0000"
NOT_READY = "info string the agent is not ready: a stand-in plays until it is"
_IGNORED = ("debug", "setoption", "register")
_SECONDS_TO_QUIT = 2.0
# How long an agent that is merely loading is waited for. Aualé gives up after 8 s.
_SECONDS_BEFORE_UCIOK = 1.0
_SECONDS_BEFORE_PLAY = 4.0
_POLL_SECONDS = 0.01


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
        with closing(Loading(self._game, self._make)) as self._loading:
            self._loading.wait_unless_compiling(_SECONDS_BEFORE_UCIOK)
            self._serve(lines)

    def _serve(self, lines: Iterable[str]) -> None:
        patience, has_game = _SECONDS_BEFORE_PLAY, False
        try:
            for words in filter(None, map(str.split, lines)):
                if words[0] == "quit":
                    return
                if not has_game and words[0] != "uci":
                    self._loading.wait_for_rules()
                    self._obey("ucinewgame", [])
                    has_game = True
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
                for result in self._results(state, history, budget):
                    letter = move_letter(state.turn, result.action)
                    self._say(_info(result, letter, time.monotonic() - started))
            except Exception as error:  # Whatever the agent raises, a `go` is owed an answer.
                if not self._quitting.is_set():
                    self._complain(error)
            if budget.infinite:
                self._stop.wait()
            self._say(f"bestmove {letter}")

    def _results(
        self, state: State, history: list[State] | None, budget: Budget
    ) -> Iterator[SearchResult]:
        if (agent := self._loading.agent()) is None:
            # Half of the time goes on waiting for the agent, which then has the other half.
            if budget.milliseconds:
                budget = dataclasses.replace(budget, milliseconds=max(budget.milliseconds // 2, 1))
            if (agent := self._awaited(budget.seconds)) is None:
                self._say(NOT_READY)
                yield stand_in(state, history)
                return
        if is_anytime(agent):
            with suppress(TimeoutError), time_limit(budget.seconds, self._stop):
                yield from think(agent, state, budget, history)
        else:  # It has no answer so far, and has to be left to finish.
            with time_limit(math.inf, self._quitting):
                yield from think(agent, state, budget, history)

    def _awaited(self, seconds: float) -> Agent | None:
        deadline = time.monotonic() + seconds
        while not self._stop.is_set() and (left := deadline - time.monotonic()) > 0:
            if self._loading.agent(min(left, _POLL_SECONDS)) is not None:
                break
        return self._loading.agent()

    def _complain(self, error: Exception) -> None:
        self._say(f"info string error: {str(error) or type(error).__name__}")

    def _say(self, line: str) -> None:
        printable = "".join(c if c.isprintable() else " " for c in line)
        with self._speaking:
            print(printable, file=self._output, flush=True)


def _info(result: SearchResult, letter: str, seconds: float) -> str:
    fields = {"depth": result.depth, "score cp": result.score, "nodes": result.nodes}
    known = "".join(f"{name} {value} " for name, value in fields.items() if value is not None)
    return f"info {known}time {round(1000 * seconds)} pv {letter}"


# Reading `position` and `go`


_NUMBERED = ("movetime", "depth", "nodes", "wtime", "btime", "winc", "binc", "movestogo")
_MOVES_TO_PLAN_FOR = 30


def read_position(game: Game, words: list[str]) -> tuple[State, list[State] | None]:
    """The state that the words after `position` describe, and its history under the repetition
    rule, or None if they show that rule not to be in force. Moves may be joined or spaced.
    """
    split = words.index("moves") if "moves" in words else len(words)
    origin, letters = words[:split], "".join(words[split + 1 :])
    # Other programs have no quiet limit, so their games go on where ours would have ended.
    endless = make_game(game, quiet_limit=None) if isinstance(game, Oware) else game
    if origin == ["startpos"]:
        states = [endless.initial_state()]
    elif len(origin) == 2 and origin[0] == "fen":
        states = [endless.position(origin[1])]
    else:
        raise ValueError(
            f"position takes 'startpos' or 'fen POSITION', not {shown(' '.join(origin))}"
        )
    for number, letter in enumerate(letters, 1):
        try:
            states.append(endless.play(states[-1], read_move(states[-1], letter)))
        except IllegalMoveError as error:
            raise ValueError(f"move {number}, {shown(letter)}, is illegal: {error}") from None
    last = states[-1]
    limit = getattr(game, "quiet_limit", None)
    counted = states[0].quiet > 0 and (limit is None or last.quiet <= limit)
    state = game.position(str(last) if counted else portable_text(last))
    # Only a sender that plays by our quiet limit gives a count, or holds back the moves.
    by_quiet_limit = limit is not None and (counted or not letters)
    played_past_a_repeat = first_repeat(States(states, endless).packed[:-1]) is not None
    if not isinstance(game, Oware) or by_quiet_limit or played_past_a_repeat:
        return state, None
    earlier = [portable_text(each) for each in states[:-1] if each.stores == state.stores]
    return state, [*map(game.position, earlier), state]


def read_go(words: list[str], turn: int) -> Budget:
    """The budget that the words after `go` set. As UCI asks, unknown words are passed over."""
    numbers = {
        word: typed_number(f"the {word} of go", value, -MOST_NODES, MOST_NODES)
        for word, value in zip(words, [*words[1:], ""], strict=False)
        if word in _NUMBERED
    }
    clock, increment = ("wtime", "winc") if turn == 0 else ("btime", "binc")
    if clock in numbers and "movetime" not in numbers:
        share = numbers[clock] // max(numbers.get("movestogo", _MOVES_TO_PLAN_FOR), 1)
        numbers["movetime"] = min(share + numbers.get(increment, 0), numbers[clock] // 2)
    if "infinite" in words or "ponder" in words:
        numbers.pop("movetime", None)

    def limit(word: str, most: int) -> int | None:
        return min(max(numbers[word], 1), most) if word in numbers else None

    return Budget(
        limit("movetime", MOST_MILLISECONDS),
        limit("nodes", MOST_NODES),
        limit("depth", MOST_NODES),
        infinite="infinite" in words or "ponder" in words,
    )


# Starting up


_SECONDS_TO_ABANDON = 6.0


class _Abandoned(BaseException):
    """Unwinds the compiler. A process that exits with LLVM at work can crash."""


class Loading(event.Listener):
    """Makes the agent on a thread of its own, since a first run has kernels to compile.

    Until it is done, other threads may call only the kernels of `Game.position` and `Game.play`,
    after `wait_for_rules`. Any other would wait for the compiler.
    """

    def __init__(self, game: Game, make: Callable[[], Agent]) -> None:
        self._agent: Agent | None = None
        self._error: BaseException | None = None
        self._abandoned = False
        self._done, self._done_or_compiling = threading.Event(), threading.Event()
        self._rules_compiled = threading.Event()
        self._listening = ExitStack()
        self._listening.enter_context(event.install_listener("numba:run_pass", self))
        self._thread = threading.Thread(target=self._load, args=(game, make), daemon=True)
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

    def wait_for_rules(self) -> None:
        self._rules_compiled.wait()

    def close(self) -> None:
        self._abandoned = True
        self._done.wait(_SECONDS_TO_ABANDON)
        self._listening.close()
        if self._agent is not None:
            self._agent.close()

    def on_start(self, _event: Any) -> None:
        if threading.current_thread() is self._thread:
            self._done_or_compiling.set()
            if self._abandoned:
                raise _Abandoned

    def on_end(self, _event: Any) -> None:
        pass

    def _load(self, game: Game, make: Callable[[], Agent]) -> None:
        try:
            start = game.initial_state()
            game.play(start, game.legal_moves(start)[0])
            self._done_or_compiling.clear()  # The agent's own kernels may be cached.
            self._rules_compiled.set()
            self._agent = make()
            warm_up(self._agent)
            # What asking a user's function runs.
            anyone = make_agent(lambda _observation, mask: mask.argmax(), game, 0)
            anyone.act(start)
        except BaseException as error:
            self._error = error
        finally:
            self._listening.close()
            self._rules_compiled.set()
            self._done.set()
            self._done_or_compiling.set()


_STAND_IN_DEPTH = 2


def stand_in(state: State, history: Sequence[State] | None) -> SearchResult:
    """The move to play while the agent is not ready: a short search in plain Python."""
    game, seen = state.game, {identity(earlier.packed) for earlier in history or ()}

    def value(after: State, depth: int) -> tuple[int, int]:
        """The result if there is one, and then the lead in seeds."""
        repeated = identity(after.packed) in seen
        position = ended_by_repetition(after.packed) if repeated else after.packed
        if repeated or after.over:
            return result_for(position, state.turn), margin_for(position, state.turn)
        if depth == 0:
            return 0, margin_for(position, state.turn)
        best = max if after.turn == state.turn else min
        return best(value(game.play(after, a), depth - 1) for a in game.legal_moves(after))

    _, action = max(
        (value(game.play(state, a), _STAND_IN_DEPTH - 1), a) for a in game.legal_moves(state)
    )
    return SearchResult(action, _STAND_IN_DEPTH, stand_in=True)
