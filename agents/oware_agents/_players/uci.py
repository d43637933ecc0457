"""The agent `uci:COMMAND`: another program, asked for one move at a time in Oware's UCI."""

import collections
import itertools
import os
import queue
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

import numpy as np

from oware_agents._players.uci_host import NOT_READY
from oware_agents._search import Budget, SearchAgent, split_budget
from oware_env import Agent, Game, IllegalMoveError, State, View
from oware_env._support.checks import real_number, shown
from oware_env._support.threads import enforce_time_limit
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.history import identity
from oware_env.notation import move_letter, portable_text, read_move

# The program: spoken to in lines, and always possible to end


_LONGEST_LINE = 65_536
_MOST_UNREAD_LINES = 1024
_SECONDS_TO_QUIT = 1.0
_POLL_SECONDS = 0.05


class EngineError(RuntimeError):
    """An outside engine would not start, hung, died or answered nonsense."""


class Process:
    """A running program. It ends with `close` or `kill`, when dropped, or when Python exits."""

    def __init__(self, arguments: list[str], name: str) -> None:
        self._name, self._owner = name, os.getpid()
        try:
            # In a group of its own, so that whatever it starts can be ended with it. Not in
            # a session of its own, which Linux would give a different share of the processor.
            self._child = subprocess.Popen(
                arguments,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                process_group=0,
            )
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise EngineError(f"{name}: cannot run {shown(arguments[0])}: {reason}") from None
        self._lines: queue.Queue[str | None] = queue.Queue(_MOST_UNREAD_LINES)
        self._last_words = _LastWords()
        ended = threading.Event()
        self._finalizer = weakref.finalize(self, _kill, self._child, self._owner, ended)
        _in_background(_pass_lines, self._child.stdout, self._lines, ended)
        self._listener = _in_background(self._last_words.listen, self._child.stderr)

    @property
    def usable(self) -> bool:
        """False once ended, and in a forked copy, which must not share its parent's pipes."""
        return self._finalizer.alive and self._owner == os.getpid()

    def send(self, line: str) -> None:
        # If it has died, waiting for its answer says so, and with more to tell.
        with suppress(OSError):
            assert self._child.stdin is not None
            self._child.stdin.write(f"{line}\n".encode())

    def expect(
        self, word: str, seconds: float, hear: Callable[[str], object] | None = None
    ) -> list[str]:
        """What follows `word` on the next line that starts with it. `hear` gets the others."""
        left, heard = seconds, ""
        while left > 0:
            enforce_time_limit()
            started = time.monotonic()
            try:
                line = self._lines.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                # A program that it started may be holding the pipe open.
                line = "" if self._child.poll() is None or not self._lines.empty() else None
            if line is None:
                raise self._failure(f"{self._manner_of_death()} before it said {word!r}", heard)
            if line.split()[:1] == [word]:
                return line.split()[1:]
            heard = line or heard
            if hear and line:
                hear(line)
            # Time during which we were suspended, as by Ctrl-Z, is not the engine's fault.
            left -= min(time.monotonic() - started, 10 * _POLL_SECONDS)
        raise self._failure(f"did not say {word!r} within {seconds:g} s", heard)

    def close(self) -> None:
        """Ask the program to quit, and see that it does."""
        try:
            if self.usable:
                self.send("quit")
                with suppress(subprocess.TimeoutExpired):
                    self._child.wait(_SECONDS_TO_QUIT)
        finally:
            self.kill()

    def kill(self) -> None:
        self._finalizer()

    def _manner_of_death(self) -> str:
        try:
            status = self._child.wait(_SECONDS_TO_QUIT)
        except subprocess.TimeoutExpired:
            return "closed its output"
        self._listener.join(_SECONDS_TO_QUIT)
        return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"

    def _failure(self, problem: str, heard: str) -> EngineError:
        last = self._last_words.line or heard
        quoted = f"; its last words were {shown(last)}" if last else ""
        return EngineError(f"{self._name} {problem}{quoted}")


class _LastWords:
    """The latest line of a program's stderr, which has to be drained or the program blocks."""

    line = ""

    def listen(self, pipe: IO[bytes]) -> None:
        for line in _lines_of(pipe):
            self.line = line or self.line


def _lines_of(pipe: IO[bytes]) -> Iterator[str]:
    # Unbuffered: a buffer's lock, held by a waiting thread, would deadlock a forked copy.
    with pipe:
        pending = b""
        while chunk := pipe.read(_LONGEST_LINE):
            *lines, pending = (pending[:_LONGEST_LINE] + chunk).split(b"\n")
            yield from (line.decode(errors="replace").strip() for line in lines)
        yield pending.decode(errors="replace").strip()


def _pass_lines(pipe: IO[bytes], lines: queue.Queue[str | None], ended: threading.Event) -> None:
    def put(line: str | None) -> None:
        while not ended.is_set():
            with suppress(queue.Full):
                lines.put(line, timeout=_POLL_SECONDS)
                return

    for line in _lines_of(pipe):
        put(line)
    put(None)


def _in_background(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name="oware-uci", daemon=True)
    thread.start()
    return thread


def _kill(child: subprocess.Popen[bytes], owner: int, ended: threading.Event) -> None:
    if owner != os.getpid():
        return
    ended.set()
    with suppress(OSError):
        if sys.platform != "win32":
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()
    assert child.stdin is not None
    child.stdin.close()


# The commands that have arguments


def position_command(line: Sequence[State]) -> str:
    """The first of these states, and the moves that lead through the others."""
    letters = "".join(itertools.starmap(_letter_between, itertools.pairwise(line)))
    return f"position fen {portable_text(line[0])}" + (f" moves {letters}" if letters else "")


def _letter_between(state: State, after: State) -> str:
    for action in state.game.legal_moves(state):
        if identity(state.game.play(state, action).packed) == identity(after.packed):
            return move_letter(state.turn, action)
    raise ValueError(f"the history has a gap: no move leads from {state} to {after}")


def go_command(budget: Budget) -> str:
    limits = {"movetime": budget.milliseconds, "nodes": budget.nodes, "depth": budget.depth}
    return " ".join(["go", *(f"{word} {limit}" for word, limit in limits.items() if limit)])


# Noticing that it does not keep to the limit that its name promises


_SPARE_NODES = 4096  # Engines look at their limits only now and then.
_SPARE_SECONDS = 1.0
_LATE_MOVES = 3  # In a row. One may be the machine's fault.


class LimitWatch:
    """Hears each line that an engine says while it searches, and judges the move at its end."""

    def __init__(self, budget: Budget) -> None:
        self._budget, self._late_moves = budget, 0
        self._reported: dict[str, int] = {}

    def hear(self, line: str) -> None:
        words = line.partition(" string ")[0].split()
        if words[:1] != ["info"]:
            return
        for name, value in itertools.pairwise(words):
            if name in ("nodes", "depth") and value.isdecimal() and len(value) < 30:
                self._reported[name] = int(value)

    def breach(self, seconds: float, forced: bool) -> str | None:
        """What was wrong with the move just made, if anything. A forced one needs no search."""
        budget, reported = self._budget, self._reported
        self._reported = {}
        asked = repr(go_command(budget))
        late = seconds > 2 * budget.seconds + _SPARE_SECONDS
        self._late_moves = self._late_moves + 1 if late else 0
        if self._late_moves >= _LATE_MOVES:
            return f"ignores {asked}: it took {seconds:.1f} s"
        if budget.depth and reported.get("depth", 0) > budget.depth + 1:
            return f"ignores {asked}: it searched to depth {reported['depth']}"
        if budget.nodes and reported.get("nodes", 0) > 2 * budget.nodes + _SPARE_NODES:
            return f"ignores {asked}: it searched {reported['nodes']:,} nodes"
        if budget.nodes and "nodes" not in reported and not forced:
            return f"may be ignoring {asked}: it reported no node count"
        return None


# The agent


DEFAULT_MILLISECONDS = 100
PATIENCE_VARIABLE = "OWARE_UCI_TIMEOUT"
_PATIENCE = 10.0  # Seconds past its time after which an engine has hung.
_STARTING_PATIENCE = 6  # As multiples of that: a program may have much to load,
_UNTIMED_PATIENCE = 30  # and a depth or a node count names no time.
_SECONDS_BETWEEN_ASKING = 0.2


class OutsideEngine(SearchAgent):
    """Runs `arguments`, with no shell. After a failure, the next move starts it afresh."""

    batched, clocked = False, True
    heeds_history = True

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
        if view.history:
            lines = [list(line) for line in view.history]
        else:
            lines = [[state] for state in view.states]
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
        breach = self._watch.breach(time.monotonic() - started, forced)
        if breach and not self._warned:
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
