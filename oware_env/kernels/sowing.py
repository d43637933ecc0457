"""Sowing, worked out once for every game, pit and seed count, so a move is two additions."""

import itertools

import numpy as np

from oware_env._support.jit import inline
from oware_env.kernels.bits import (
    AWARI,
    KALAH,
    MOST_SEEDS,
    OWARE,
    PITS,
    STORE,
    add_seeds,
    emptied,
    seeds_in,
)

# Places round the board as the mover sees it: own pits 0-5, own store, then the opponent's.
OWN_STORE = STORE
OTHER_ROW = STORE + 1
OTHER_STORE = OTHER_ROW + STORE
_PLACES = OTHER_STORE + 1


def _skipped(kind: int, origin: int) -> set[int]:
    return {OWARE: {OWN_STORE, OTHER_STORE, origin}, AWARI: set(), KALAH: {OTHER_STORE}}[kind]


def _sowing_table() -> np.ndarray:
    table = np.zeros((3, PITS, MOST_SEEDS + 1, 3), np.int64)
    for kind, origin in itertools.product((OWARE, AWARI, KALAH), range(PITS)):
        lap = [(origin + step) % _PLACES for step in range(1, _PLACES + 1)]
        path = itertools.cycle(place for place in lap if place not in _skipped(kind, origin))
        gains = [0, 0]
        for seeds, place in zip(range(1, MOST_SEEDS + 1), path, strict=False):
            side, pit = divmod(place, OTHER_ROW)
            gains[side] = add_seeds(gains[side], pit, 1)
            table[kind, origin, seeds] = *gains, place
    return table


_SOWING = _sowing_table()


@inline
def sow(own: int, other: int, pit: int, kind: int) -> tuple[int, int, int]:
    """Both sides after sowing `pit`, and the place where the last seed fell."""
    # Unsigned indices spare Numba's test for negative ones.
    game, origin, seeds = np.uint8(kind), np.uint8(pit), np.uint8(seeds_in(own, pit))
    return (
        emptied(own, pit) + _SOWING[game, origin, seeds, 0],
        other + _SOWING[game, origin, seeds, 1],
        _SOWING[game, origin, seeds, 2],
    )
