"""The one rule for what a command may write.

Without `force`, only an earlier output of the same kind is replaced. An input or a results store
never is, and no two outputs share a file.
"""

import hashlib
import itertools
import mmap
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from oware_env._support.files import changing, replacing, require_writable, user_path
from oware_env._support.progress import say
from oware_env._support.text import printable

STORE_ID = b"Owar"  # SQLite's application ID, which is at byte 68 of a results store.
_SQLITE_SIDE_FILES = ("-journal", "-wal", "-shm")
_UNKNOWN = "is not an earlier output of this kind as it was written"


@dataclass
class Output:
    """A file that is to be written. Pass it to `check_outputs`, and then write it in `claimed`."""

    path: Path
    earlier: str | Callable[[Path], bool]
    """What may be replaced: the kind in its seal, or a test of the file."""
    objection: str = _UNKNOWN
    """What to say of any other file."""
    _force: bool = field(default=False, init=False)
    _seen: object = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.path = user_path(self.path)

    def is_replaceable(self) -> bool:
        if _stamp(self.path) is None:
            return True
        if isinstance(self.earlier, str):
            return is_sealed(self.path, self.earlier)
        return self.earlier(self.path)

    def check(self, force: bool) -> None:
        self._force, self._seen = force, _stamp(self.path)
        if _is_store(self.path):
            raise FileExistsError(f"cannot write {self.path}: it is a results store")
        if not (force or self.is_replaceable()):
            raise FileExistsError(
                f"{self.path} exists, and {self.objection}: choose another name, or add --force"
            )

    @contextmanager
    def claimed(self, merging: bool = False) -> Iterator[Path]:
        """Yield the path to write: a new one, if someone has written this one since the check.

        A block that is `merging` keeps what an earlier output holds, however recent that is.
        """
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with changing(self.path):
            unchanged = _stamp(self.path) in (None, self._seen)
            forced = self._force and not _is_store(self.path)
            if not (unchanged or forced or (merging and self.is_replaceable())):
                self.path = instead_of(self.path)
            yield self.path
            self._seen = _stamp(self.path)


def check_outputs(
    outputs: Iterable[Output | None],
    inputs: Mapping[Path, str],
    force: bool,
    *,
    store: Path | None = None,
    new_folders: bool = False,
) -> None:
    """Refuse what may not be written, and change nothing. `inputs` says what each file is."""
    wanted = [output for output in outputs if output]
    store_files = _store_files(store) if store else []
    paths = [*(output.path for output in wanted), *store_files]
    for path in paths:
        require_writable(path, new_folders)
        for source, what in inputs.items():
            if _is_same(path, source):
                raise ValueError(f"cannot write {path}: it is {what}, which --force never replaces")
    for path, other in itertools.permutations(paths, 2):
        if _is_same(path, other) or other.resolve().is_relative_to(path.resolve()):
            raise ValueError(f"{path} is needed for two outputs: give each a name of its own")
    for output in wanted:
        output.check(force)
    if store and not _is_store(store):
        for path in filter(_stamp, store_files):
            if path == store or not store.exists():  # A kill can leave an empty store a journal.
                raise FileExistsError(f"{path} exists, and is not a results store or part of one")


def instead_of(path: Path) -> Path:
    """A free name for an output whose own was taken during the work."""
    names = (path.with_name(f"{path.stem}.{n}{path.suffix}") for n in itertools.count(2))
    free = next(name for name in names if not os.path.lexists(name))
    say(printable(f"oware: warning: {path} changed during the work, so this goes to {free}"))
    return free


def _store_files(store: Path) -> list[Path]:
    beside = store.resolve() if store.is_symlink() else store
    return [store, *(Path(f"{beside}{ending}") for ending in _SQLITE_SIDE_FILES)]


def _is_store(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(72)
    return header.startswith(b"SQLite format 3") and header[68:] == STORE_ID


def _is_same(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return path.resolve() == other.resolve()


def _stamp(path: Path) -> tuple[int, int, int] | None:
    """What changes when a file is written. None if it is missing or empty, with nothing to lose."""
    if not path.exists() or not (status := path.stat()).st_size:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


# Seals: a checksum inside an output, which shows that we wrote it and that nobody has edited it.
# A writer puts `blank_seal(kind)` wherever its format allows free text, and `sealing` fills it in.


_DIGITS = 16
_SEAL = re.compile(rb"oware-env:([a-z]+):([0-9a-f]{%d})" % _DIGITS)
_COMMENTS = {"markdown": "<!-- {} -->", "latex": "% {}"}
SEAL_TAG = "OwareEnvChecksum"


def blank_seal(kind: str) -> str:
    return f"oware-env:{kind}:{'0' * _DIGITS}"


@contextmanager
def sealing(path: Path) -> Iterator[Path]:
    """As `replacing`, and fill in the blank seal that the block wrote."""
    with replacing(path) as scratch:
        yield scratch
        if found := _find_seal(scratch):
            _, offset, checksum = found
            with scratch.open("r+b") as file:
                file.seek(offset)
                file.write(checksum)


def is_sealed(path: Path, kind: str) -> bool:
    """Whether the file is an output of that kind, exactly as it was written."""
    if not (found := _find_seal(path)):
        return False
    stated_kind, offset, checksum = found
    with path.open("rb") as file:
        file.seek(offset)
        return stated_kind == kind and file.read(len(checksum)) == checksum


def write_markup(path: Path, kind: str, text: str) -> None:
    """Write "markdown" or "latex", with the seal in a last comment."""
    with sealing(path) as scratch:
        scratch.write_bytes(f"{text}\n{_COMMENTS[kind].format(blank_seal(kind))}\n".encode())


def write_ogn(path: Path, kind: str, games: Iterable[str]) -> None:
    """Write the text of each game, with the seal as the first game's last tag."""
    with sealing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        for number, game in enumerate(games):
            text = re.sub(rf"(?m)^\[{SEAL_TAG} .*\n", "", game)
            if number == 0:
                text = text.replace("]\n\n", f']\n[{SEAL_TAG} "{blank_seal(kind)}"]\n\n', 1)
            file.write(text)


def _find_seal(path: Path) -> tuple[str, int, bytes] | None:
    """The kind that a file's seal states, where its checksum is, and what belongs there."""
    if not path.stat().st_size:
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as content:
        if not (found := _SEAL.search(content)):
            return None
        kind, (start, end) = found[1].decode(), found.span(2)
        is_png = content[:4] == b"\x89PNG"
        if is_png:  # The CRC of the chunk follows the seal, and changes with it.
            end = min(end + 4, len(content))
        content[start:end] = bytes(end - start)
        checksum = hashlib.sha256(content).hexdigest()[:_DIGITS].encode()
        if is_png:
            chunk = content[content.rfind(b"tEXt", 0, start) : start] + checksum
            checksum += zlib.crc32(chunk).to_bytes(4)
    return kind, start, checksum
