"""Files: where they live, writing them whole, locking them, and checking their versions."""

import errno
import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import platformdirs
from numpy.typing import NDArray

from oware_env._support.checks import shown

PathLike = str | os.PathLike[str]

_DISK_FAULTS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO


def user_path(path: str | os.PathLike[str]) -> Path:
    """A path as a shell reads it, with `~` for the home folder."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own refuses a name like ~a.csv)


def cache_folder() -> Path:
    """The folder for what can be rebuilt. It may not exist yet."""
    return Path(os.environ.get("OWARE_CACHE_DIR") or platformdirs.user_cache_dir("oware-env"))


def require_writable(path: Path, new_folders: bool = False) -> None:
    """Refuse a path at which no file can be put. With `new_folders`, its own need not exist."""
    if path.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():
        raise OSError(f"cannot write {path}: it is a device or a pipe, and not a file")
    folder = (path.resolve() if path.is_symlink() else path).parent
    while new_folders and not path.is_symlink() and not os.path.lexists(folder):
        folder = folder.parent
    if folder.is_file():
        raise NotADirectoryError(f"cannot write into {folder}: it is a file")
    if not folder.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {folder} does not exist")
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"cannot write {path}: its folder is read-only")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make a fault of the disk name `path`, even if a library has raised its own error over it."""
    try:
        yield
    except Exception as error:
        for cause in error, error.__context__:
            if isinstance(cause, OSError) and cause.errno in _DISK_FAULTS:
                raise OSError(cause.errno, cause.strerror, str(path)) from None
        raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write, which takes the place of `path` if the block succeeds."""
    require_writable(path)
    target = path.resolve()  # A link stays, and what it leads to is replaced.
    scratch = target.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        with writing(path):
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


# Locks between processes. The system releases that of a process that was killed.


def lock(path: Path, seconds: float = -1) -> AbstractContextManager[Any]:
    """Take the lock at `path` for a `with` block, or raise TimeoutError after `seconds`.

    Where the file system has no locks, the block runs without one.
    """
    import filelock  # Late, so that importing the environments does not wait for it.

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


# What the stored formats share


def check_version(source: object, found: object, newest: int) -> None:
    """Refuse what a later release wrote. `found` is a number, or its text."""
    version = int(text) if re.fullmatch("[1-9][0-9]{0,8}", text := str(found)) else 0
    if version == 0:
        raise ValueError(f"{source} is damaged: its format version is {shown(found)}")
    if version > newest:
        raise ValueError(
            f"{source} has format version {version}, and this release reads version {newest} and "
            "earlier: upgrade oware-env"
        )


def read_tensors(
    path: Path, kind: str, newest: int
) -> tuple[dict[str, str], dict[str, NDArray[Any]]]:
    """The metadata and arrays of a safetensors file whose metadata has `kind` as its format."""
    import safetensors  # Late, so that importing the environments does not wait for it.

    path.open("rb").close()  # For Python's own error, which names the file.
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != kind:
                raise ValueError(
                    f"{path} is not a weights file of oware-env, or does not hold {kind}"
                )
            check_version(path, metadata.get("version"), newest)
            return metadata, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError) as error:
        raise ValueError(f"{path} is damaged, or is not a weights file: {error}") from None
