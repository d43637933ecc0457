"""An outside program that is spoken to in lines, and that can always be got rid of."""

import os
import queue
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO

from oware_env._support.checks import shown
from oware_env._support.threads import enforce_time_limit

_LONGEST_LINE = 65_536
_MOST_UNREAD_LINES = 1024
_SECONDS_TO_QUIT = 1.0
_SECONDS_BETWEEN_LOOKS = 0.05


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
                line = self._lines.get(timeout=_SECONDS_BETWEEN_LOOKS)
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
            left -= min(time.monotonic() - started, 10 * _SECONDS_BETWEEN_LOOKS)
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
                lines.put(line, timeout=_SECONDS_BETWEEN_LOOKS)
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
