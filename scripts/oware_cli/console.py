"""A command's standard streams: prompts, warnings, and failures as one line with an exit status."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

import typer

INTERRUPTED = 130


@contextmanager
def one_line_errors(program: str) -> Iterator[None]:
    """Turn any failure into a line on stderr. Setting OWARE_TRACEBACK shows the traceback."""
    with forgiving_streams():
        try:
            with _tidy_on_signals():
                yield
            sys.stdout.flush()
        except (KeyboardInterrupt, typer.Abort):
            print(f"{program}: interrupted", file=sys.stderr)
            sys.exit(INTERRUPTED)
        except Exception as error:
            if isinstance(error, BrokenPipeError) and not hasattr(error, "__notes__"):
                sys.exit(1)  # With no note that an agent raised it, our reader has left.
            if os.environ.get("OWARE_TRACEBACK"):
                raise
            print(f"{program}: {_describe(error)}", file=sys.stderr)
            sys.exit(getattr(error, "exit_code", 1))


def warn(message: str) -> None:
    from oware_env._support.text import printable

    print(f"oware: warning: {printable(message)}", file=sys.stderr)


@contextmanager
def _tidy_on_signals() -> Iterator[None]:
    """Unwind when told to end, or when the terminal closes: games get saved and engines stopped."""
    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # A signal that is already handled or ignored, as under nohup, is left alone.
    ours = [number for number in known if signal.getsignal(number) is signal.SIG_DFL]
    ours = ours if threading.current_thread() is threading.main_thread() else []
    for number in ours:
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)


def _describe(error: Exception) -> str:
    from oware_env._support.text import printable

    if hasattr(error, "format_message"):
        text = error.format_message()
    elif isinstance(error, OSError) and error.strerror and error.filename:
        text = f"{error.filename}: {error.strerror}"
    elif isinstance(error, ValueError | OSError | ImportError | RuntimeError) and str(error):
        text = str(error)
    elif isinstance(error, MemoryError):
        text = f"out of memory: {error}".removesuffix(": ")
    else:
        text = f"{type(error).__name__}: {error}"
    notes = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
    return printable(text + notes)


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
