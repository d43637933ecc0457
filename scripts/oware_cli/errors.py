"""How a command ends when something goes wrong: one line, and an exit status."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from oware_cli.streams import forgiving_streams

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
