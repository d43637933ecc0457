"""An endgame table on disk: a header, then a signed byte for each board and quiet count kept."""

import hashlib
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from oware_agents._solver.boards import Gains
from oware_env._support.files import replacing
from oware_env._support.formats import check_version

VERSION = 1  # Raise it when the layout changes, or when a rule does.

_MAGIC = b"oware-table\n"
_HEADER = np.dtype(
    [
        ("magic", "S12"),
        ("version", "<u4"),
        ("rules", "S32"),
        ("boards", "<u8"),
        ("columns", "<u4"),
        ("crc32", "<u4"),
    ]
)
_CHUNK = 2**24  # Bytes handled between looks at Ctrl-C.


def write_table(path: Path, rules: str, gains: Gains) -> None:
    header = np.array([(_MAGIC, VERSION, _label(rules), *gains.shape, _checksum(gains))], _HEADER)
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(header.tobytes())
        for chunk in _chunks(gains):
            file.write(chunk)
            os.fsync(file.fileno())  # One sync of it all, at the end, could outlast a Ctrl-C.


def read_table(path: Path, rules: str, shape: tuple[int, int]) -> Gains:
    """Map the table into memory, once every byte of it has been checked."""
    with path.open("rb") as file:
        start = file.read(_HEADER.itemsize)
        if len(start) < _HEADER.itemsize or not start.startswith(_MAGIC):
            raise ValueError(f"{path} is not an endgame table")
        header = np.frombuffer(start, _HEADER)[0]
        check_version(path, header["version"], VERSION)
        if (header["rules"], header["boards"], header["columns"]) != (_label(rules), *shape):
            raise ValueError(f"{path} is for other rules or another number of seeds")
        if os.fstat(file.fileno()).st_size != _HEADER.itemsize + shape[0] * shape[1]:
            raise ValueError(f"{path} has the wrong length")
        gains = np.asarray(np.memmap(file, np.int8, "r", _HEADER.itemsize, shape))
    if _checksum(gains) != header["crc32"]:
        raise ValueError(f"{path} fails its checksum")
    return gains


def _label(rules: str) -> bytes:
    """The rules' name, or its digest if the header would cut it short."""
    name, room = rules.encode(), _HEADER["rules"].itemsize
    return name if len(name) <= room else hashlib.sha256(name).hexdigest()[:room].encode()


def _checksum(gains: Gains) -> int:
    checksum = 0
    for chunk in _chunks(gains):
        checksum = zlib.crc32(chunk, checksum)
    return checksum


def _chunks(gains: Gains) -> Iterator[memoryview]:
    flat = gains.ravel()
    return (flat[start : start + _CHUNK].data for start in range(0, len(flat), _CHUNK))
