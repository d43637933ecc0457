"""Locks between processes. The system releases that of a process that was killed."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import filelock


def lock(path: Path, seconds: float = -1) -> AbstractContextManager[Any]:
    """Take the lock at `path` for a `with` block, or raise TimeoutError after `seconds`.

    Where the file system has no locks, the block runs without one.
    """
    try:
        # A soft lock is a file, which would outlive a process that was killed on another machine.
        return filelock.FileLock(path, fallback_to_soft=False).acquire(timeout=seconds)
    except filelock.Timeout:
        raise
    except (NotImplementedError, OSError):
        return nullcontext()


@contextmanager
def changing(path: Path) -> Iterator[None]:
    """Wait for a turn to change a user's file, and leave no lock file beside it."""
    target = path.resolve()
    lock_file = target.with_name(f".{target.name}.oware-lock")
    with lock(lock_file):
        try:
            yield
        finally:
            with suppress(OSError):  # filelock starts again if it has locked a removed file.
                lock_file.unlink()


def has_record_locks(folder: Path) -> bool:
    """Whether the file system has the kind of lock that SQLite uses."""
    try:
        import fcntl

        with tempfile.TemporaryFile(dir=folder) as probe:
            fcntl.lockf(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except ImportError:  # Windows.
        pass
    except OSError as error:
        return error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
    return True
