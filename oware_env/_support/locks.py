"""Locks between processes. The system releases that of a process that was killed."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import filelock


def lock(path: Path, seconds: float = -1) -> AbstractContextManager[Any]:
    """Take the lock at `path` for a `with` block, or raise TimeoutError after `seconds`.

    Where the file system has no locks, the block runs without one.
    """
    try:
        return filelock.FileLock(path).acquire(timeout=seconds)
    except filelock.Timeout:
        raise
    except (NotImplementedError, OSError):
        return nullcontext()
