"""Asking the person at the terminal, or whatever is piped in."""

import sys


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
