"""Standard streams that may be closed, full or unable to spell a character, and prompts."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO


@contextmanager
def forgiving_streams() -> Iterator[None]:
    """In this block no character, and no message that nobody reads, can stop a command."""
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper) and stream.errors != "replace":
            stream.reconfigure(errors="replace")
    with ExitStack() as stack:
        # A stream that was closed before Python started is None.
        out, err = (
            stream or stack.enter_context(open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123
            for stream in (sys.stdout, sys.stderr)
        )
        stack.enter_context(redirect_stdout(out))
        stack.enter_context(redirect_stderr(_Expendable(err)))
        stack.callback(_Expendable(out).flush)  # Or Python would complain again as it exits.
        yield


class _Expendable:
    """A stream that goes nowhere once it has failed."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._or_nowhere():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._or_nowhere():
            self._stream.flush()

    @contextmanager
    def _or_nowhere(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


def at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def ask(prompt: str) -> str:
    """A line, stripped. Raises EOFError at the end of input, with the cursor on a new line."""
    print(prompt, end="", flush=True)
    try:
        line = sys.stdin.readline() if sys.stdin else ""
    except KeyboardInterrupt:
        print()
        raise
    if not line:
        print()
        raise EOFError
    line = line.lstrip("\ufeff").strip()
    if not at_terminal():  # Nothing else would echo it, and the transcript should read the same.
        print("".join(c if c.isprintable() else "?" for c in line[:200]))
    return line
