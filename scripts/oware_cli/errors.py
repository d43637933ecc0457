"""How a command ends when something goes wrong: one line, and an exit status."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

INTERRUPTED = 130


@contextmanager
def one_line_errors(program: str) -> Iterator[None]:
    """Turn any failure into a line on stderr. Setting OWARE_TRACEBACK shows the traceback."""
    try:
        yield
        sys.stdout.flush()
    except (KeyboardInterrupt, typer.Abort):
        print(f"{program}: interrupted", file=sys.stderr)
        sys.exit(INTERRUPTED)
    except Exception as error:
        if isinstance(error, BrokenPipeError) and not hasattr(error, "__notes__"):
            # With no note that an agent raised it, our reader has left. Python would complain
            # again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        if os.environ.get("OWARE_TRACEBACK"):
            raise
        print(f"{program}: {_describe(error)}", file=sys.stderr)
        sys.exit(getattr(error, "exit_code", 1))


def _describe(error: Exception) -> str:
    if hasattr(error, "format_message"):
        text = error.format_message()
    elif isinstance(error, OSError) and error.strerror and error.filename:
        text = f"{error.filename}: {error.strerror}"
    elif isinstance(error, ValueError | OSError | ImportError | RuntimeError) and str(error):
        text = str(error)
    else:
        text = f"{type(error).__name__}: {error}"
    notes = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
    line = " ".join((text + notes).split())
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
