"""Seals: a checksum inside an output, which shows that we wrote it and that nobody has edited it.

A writer puts `blank_seal(kind)` wherever its format allows free text, and `sealing` fills it in.
"""

import hashlib
import mmap
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from oware_env._support.files import replacing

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
