"""The rules of the three games. Every environment and every search plays through these."""

import itertools

import numpy as np

from oware_env._support.jit import cold_path, inline
from oware_env.kernels.bits import (
    EMPTY_ROW,
    LIVE,
    MAJORITY,
    MOST_PITS,
    MOST_SEEDS,
    NO_LEGAL_MOVE,
    NO_MOVES,
    QUIET_LIMIT,
    STORE,
    WIDTHS,
    Position,
    add_seeds,
    crossing_pits,
    emptied,
    has_move,
    is_over,
    make_position,
    occupied_pits,
    other_side,
    own_side,
    quiet_of,
    row,
    seeds_in,
    store,
    swept,
    turn_of,
    without_move,
)
from oware_env.kernels.options import (
    AWARI,
    FORBIDDEN,
    KALAH,
    NO_QUIET_LIMIT,
    OWARE,
    VOID,
    captures_empty,
    grand_slam_rule,
    kind_of,
    missing_pits,
    pits_of,
    quiet_limit,
    total_seeds,
)

# Sowing, worked out once for every board, game, pit and seed count, so a move is two additions.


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


# All three games


@inline
def legal_moves(position: Position, rules: int) -> int:
    """The move set open to the player to move: empty once the game is over."""
    if is_over(position):
        return NO_MOVES
    if kind_of(rules) == OWARE:
        moves = _oware_moves(own_side(position), other_side(position), rules)
        if grand_slam_rule(rules) == FORBIDDEN:
            return _without_grand_slams(moves, own_side(position), other_side(position), rules)
        return moves
    return occupied_pits(own_side(position))


@inline
def play(position: Position, action: int, rules: int) -> Position:
    """The position after a legal move."""
    turn = turn_of(position)
    own, other, last = sow(own_side(position), other_side(position), action, rules)
    if kind_of(rules) == OWARE:
        other, captured = oware_capture(other, last, rules)
        quiet = 0 if captured else quiet_of(position) + 1
        return _oware_settle(other, add_seeds(own, STORE, captured), 1 - turn, quiet, rules)
    if last != OWN_STORE:
        own, other = kalah_capture(own, other, last, rules)
        own, other, turn = other, own, 1 - turn
    return _kalah_settle(own, other, turn, rules)


@inline
def settle(own: int, other: int, turn: int, quiet: int, rules: int) -> Position:
    """The position with these sides, ended if the rules say so. `own` is the side of `turn`."""
    if kind_of(rules) == OWARE:
        if row(own) + row(other) == 0:  # Its majority most likely came from the sweep.
            return _oware_sweep(own, other, turn, quiet, rules)
        return _oware_settle(own, other, turn, quiet, rules)
    return _kalah_settle(own, other, turn, rules)


@inline
def margin(position: Position) -> int:
    """The store of the player to move, less the opponent's."""
    return store(own_side(position)) - store(other_side(position))


@inline
def margin_for(position: Position, player: int) -> int:
    """`player`'s store less the opponent's."""
    return margin(position) if turn_of(position) == player else -margin(position)


@inline
def result_for(position: Position, player: int) -> int:
    """+1, 0 or -1 for a finished game: the higher store wins."""
    return min(max(margin_for(position, player), -1), 1)


@inline
def has_majority(own: int, other: int, rules: int) -> bool:
    return 2 * max(store(own), store(other)) > total_seeds(rules)


@inline
def is_decided(position: Position, rules: int) -> bool:
    """Whether the result is known. Kalah plays on after a majority, which nothing can undo."""
    return is_over(position) or has_majority(own_side(position), other_side(position), rules)


@inline
def quiet_moves_left(position: Position, rules: int, most: int) -> int:
    """Moves until the quiet limit, or `most` if the limit is further off or there is none."""
    if quiet_limit(rules) == NO_QUIET_LIMIT:
        return most
    return min(quiet_limit(rules) - quiet_of(position), most)


@inline
def sign_between(position: Position, after: Position) -> int:
    """What turns a value after a move into the mover's: -1, unless the mover moves again."""
    return 1 if turn_of(after) == turn_of(position) else -1


@inline
def ended_with_sweep(own: int, other: int, turn: int, quiet: int, ending: int) -> Position:
    """End the game with each side adding its own row to its store."""
    return make_position(swept(own), swept(other), turn, quiet, ending)


# Oware


@inline
def _oware_moves(own: int, other: int, rules: int) -> int:
    must_feed = row(other) == 0
    return crossing_pits(own, missing_pits(rules)) if must_feed else occupied_pits(own)


@cold_path
def _without_grand_slams(moves: int, own: int, other: int, rules: int) -> int:
    """The moves that leave the opponent a seed, or all of them if none does."""
    allowed = moves
    for action in range(pits_of(rules)):
        if has_move(moves, action):
            _, sown, last = sow(own, other, action, rules)
            if row(capture_chain(sown, last)[0]) == 0:
                allowed = without_move(allowed, action)
    return allowed or moves


@inline
def _two_or_three(other: int, pit: int) -> bool:
    """Whether `pit` is on the row at all, which a negative one is not, and holds two or three."""
    # As one comparison, because no processor predicts which row the last seed falls in.
    seeds = seeds_in(other, max(pit, 0))
    return (seeds + min(pit, 0) * MOST_SEEDS) // 2 == 1


@inline
def capture_chain(other: int, last: int) -> tuple[int, int]:
    """Lift the twos and threes that run back from the last seed, along the opponent's row."""
    pit, captured = last - OTHER_ROW, 0
    while _two_or_three(other, pit):
        captured += seeds_in(other, pit)
        other = emptied(other, pit)
        pit -= 1
    return other, captured


@inline
def oware_capture(other: int, last: int, rules: int) -> tuple[int, int]:
    remaining, captured = capture_chain(other, last)
    grand_slam = row(remaining) == 0
    return (other, 0) if grand_slam and grand_slam_rule(rules) == VOID else (remaining, captured)


@inline
def _oware_settle(own: int, other: int, turn: int, quiet: int, rules: int) -> Position:
    if has_majority(own, other, rules):
        return make_position(own, other, turn, quiet, MAJORITY)
    return _oware_sweep(own, other, turn, quiet, rules)


@inline
def _oware_sweep(own: int, other: int, turn: int, quiet: int, rules: int) -> Position:
    if quiet >= quiet_limit(rules) != NO_QUIET_LIMIT:
        return ended_with_sweep(own, other, turn, quiet, QUIET_LIMIT)
    if row(own) == 0 or (row(other) == 0 and _oware_moves(own, other, rules) == NO_MOVES):
        return ended_with_sweep(own, other, turn, quiet, NO_LEGAL_MOVE)
    return make_position(own, other, turn, quiet, LIVE)


# Kalah and Awari


@inline
def kalah_capture(own: int, other: int, last: int, rules: int) -> tuple[int, int]:
    if last < OWN_STORE and seeds_in(own, last) == 1:
        opposite = pits_of(rules) - 1 - last
        facing = seeds_in(other, opposite)
        if facing > 0 or captures_empty(rules):
            return add_seeds(emptied(own, last), STORE, facing + 1), emptied(other, opposite)
    return own, other


@inline
def _kalah_settle(own: int, other: int, turn: int, rules: int) -> Position:
    awari = kind_of(rules) == AWARI
    if awari and has_majority(own, other, rules):
        return make_position(own, other, turn, 0, MAJORITY)
    if row(own) != 0 and row(other) != 0:
        return make_position(own, other, turn, 0, LIVE)
    if awari:
        return make_position(own, other, turn, 0, EMPTY_ROW)
    return ended_with_sweep(own, other, turn, 0, EMPTY_ROW)
