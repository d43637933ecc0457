"""Where caches live, and how to write a file so that a crash never leaves half of one."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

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
