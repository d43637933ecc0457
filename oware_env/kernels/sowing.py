"""Sowing, worked out once for every board, game, pit and seed count, so a move is two additions."""

import itertools

import numpy as np

from oware_env._support.jit import inline
from oware_env.kernels.bits import (
    MOST_PITS,
    MOST_SEEDS,
    STORE,
    WIDTHS,
    add_seeds,
    emptied,
    seeds_in,
)
from oware_env.kernels.options import AWARI, KALAH, OWARE, kind_of, missing_pits

# Places round the board as the mover sees it: own pits 0-5, own store, then the opponent's.
OWN_STORE = STORE
OTHER_ROW = STORE + 1
OTHER_STORE = OTHER_ROW + STORE
_PLACES = OTHER_STORE + 1


def _lap(kind: int, pits: int, origin: int) -> list[int]:
    skipped = {OWARE: {OWN_STORE, OTHER_STORE, origin}, AWARI: set(), KALAH: {OTHER_STORE}}[kind]
    places = ((origin + step) % _PLACES for step in range(1, _PLACES + 1))
    return [p for p in places if p not in skipped and not pits <= p % OTHER_ROW < STORE]


def _sowing_table() -> np.ndarray:
    table = np.zeros((len(WIDTHS), 3, MOST_PITS, MOST_SEEDS + 1, 3), np.int64)
    for (missing, pits), kind in itertools.product(enumerate(WIDTHS), (OWARE, AWARI, KALAH)):
        for origin in range(pits):
            path = np.resize(_lap(kind, pits, origin), MOST_SEEDS)
            sides, seeds = path // OTHER_ROW, add_seeds(0, path % OTHER_ROW, 1)
            gains = (np.cumsum(seeds * (sides == side)) for side in (0, 1))
            table[missing, kind, origin, 1:] = np.column_stack([*gains, path])
    return table


SOWING = _sowing_table()  # What each side gains, and where the last seed falls.


@inline
def sow(own: int, other: int, pit: int, rules: int) -> tuple[int, int, int]:
    """Both sides after sowing `pit`, and the place where the last seed fell."""
    # Unsigned indices spare Numba's test for negative ones.
    board, game = np.uint8(missing_pits(rules)), np.uint8(kind_of(rules))
    origin, seeds = np.uint8(pit), np.uint8(seeds_in(own, pit))
    return (
        emptied(own, pit) + SOWING[board, game, origin, seeds, 0],
        other + SOWING[board, game, origin, seeds, 1],
        SOWING[board, game, origin, seeds, 2],
    )
