"""Kalah's opening book: the proofs that took the longest to find, shipped to spare finding them.

A proof is a fact about a board, so the book changes how soon an answer comes, never the answer.
`scripts/tuning/kalah_book.py` makes it.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from oware_env import Kalah
from oware_env._support.files import check_version, replacing

GAME = Kalah()
SHIPPED = Path(__file__).with_name("kalah-book.npz")
VERSION = 1

Keys = NDArray[np.int64]
Facts = NDArray[np.int8]  # Four rows: the lower bound, the upper bound, the best move, the effort.


def write_book(path: Path, keys: Keys, facts: Facts) -> None:
    gaps = np.diff(keys, prepend=0)  # They compress far better than the keys.
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, version=VERSION, gaps=gaps, facts=facts)


def read_book(path: Path = SHIPPED) -> tuple[Keys, Facts]:
    try:
        with np.load(path) as book:  # The archive checks each array against its checksum.
            version, keys, facts = int(book["version"]), book["gaps"].cumsum(), book["facts"]
    except Exception as error:  # Each layer of the archive has errors of its own.
        raise ValueError(f"{path} is damaged: install oware-env again ({error})") from None
    check_version(path, version, VERSION)
    if facts.shape != (4, len(keys)):
        raise ValueError(f"{path} is damaged: install oware-env again")
    return keys, facts
