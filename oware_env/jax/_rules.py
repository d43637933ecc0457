"""The three games on JAX arrays. The tests hold them to the kernels.

The rules and observations are for one position. `game` is a Python value, so its options cost
nothing.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from oware_env._core.game import Game
from oware_env._core.states import States
from oware_env.kernels.bits import (
    EMPTY_ROW,
    LIVE,
    MAJORITY,
    MOST_SEEDS,
    NO_LEGAL_MOVE,
    QUIET_LIMIT,
    columns,
    ending_of,
    make_position,
    pack_sides,
)
from oware_env.kernels.observe import SLOTS

MOST_COUNTED = 2**31 - 1  # Counts of moves are 32 bits wide.


class Position(NamedTuple):
    """As the player to move sees it: that player's row and store come first."""

    rows: Array  # (2, pits)
    stores: Array  # (2,)
    turn: Array
    quiet: Array
    ending: Array

    @property
    def over(self) -> Array:
        return self.ending != LIVE


def legal_moves(position: Position, game: Any) -> Array:
    """A mask, which means nothing once the game is over."""
    if game.name != "oware":
        return position.rows[0] > 0
    moves = _oware_moves(position.rows)
    if game.grand_slam != "forbidden":
        return moves
    slams = jax.vmap(lambda action: _sow_oware(position.rows, action)[2])(_places(game.pits))
    return jnp.where((moves & ~slams).any(), moves & ~slams, moves)


def play(position: Position, action: Array, game: Any) -> Position:
    """The position after a legal move."""
    return (_play_oware if game.name == "oware" else _play_kalah)(position, jnp.int8(action), game)


def margin_for(position: Position, player: Array) -> Array:
    """`player`'s store less the opponent's."""
    margin = jnp.int32(position.stores[0] - position.stores[1])
    return jnp.where(position.turn == player, margin, -margin)


def either(condition: Array, one: Any, other: Any) -> Any:
    """`where`, for whole positions or states."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), one, other)


def _places(count: int) -> Array:
    return jnp.arange(count, dtype=jnp.int8)


def _sow(ring: Array, origin: Array, skips_origin: bool) -> tuple[Array, Array]:
    """The ring after sowing from `origin`, and where the last seed fell."""
    changes, lasts = map(jnp.asarray, _sowings(len(ring), skips_origin))
    return ring + changes[origin, ring[origin]], lasts[origin, ring[origin]]


@functools.cache
def _sowings(size: int, skips_origin: bool) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
    """By origin and seeds: the change in each place, and the last place.

    XLA looks these up much faster than it works them out.
    """
    changes = np.zeros((size, MOST_SEEDS + 1, size), np.int8)
    lasts = np.zeros((size, MOST_SEEDS + 1), np.int8)
    for origin in range(size):
        lap = (origin + 1 + np.arange(size - skips_origin)) % size
        for seeds in range(1, MOST_SEEDS + 1):
            path = np.resize(lap, seeds)
            changes[origin, seeds] = np.bincount(path, minlength=size)
            changes[origin, seeds, origin] -= seeds
            lasts[origin, seeds] = path[-1]
    return changes, lasts


def _has_majority(stores: Array, game: Any) -> Array:
    return stores.max() > game.total_seeds // 2


def _first_ending(*tests: tuple[int, Any]) -> Array:
    ending = jnp.int8(LIVE)
    for reason, holds in reversed(tests):
        ending = jnp.where(holds, reason, ending)
    return ending


def _swept_if(ends: Array, rows: Array, stores: Array) -> tuple[Array, Array]:
    return rows * ~ends, stores + ends * rows.sum(1, dtype=jnp.int8)


# Oware


def _oware_moves(rows: Array) -> Array:
    pits = rows.shape[1]
    return rows[0] >= jnp.where(rows[1].any(), 1, pits - _places(pits))


def _sow_oware(rows: Array, action: Array) -> tuple[Array, Array, Array]:
    """The rows after sowing, the opponent's pits that would be captured, and if that is all."""
    ring, last = _sow(rows.ravel(), action, skips_origin=True)
    rows, places = ring.reshape(rows.shape), _places(rows.shape[1])
    reached = places <= last - len(places)
    stops = reached & (rows[1] != 2) & (rows[1] != 3)
    chain = reached & (places > jnp.where(stops, places, -1).max())
    return rows, chain, (chain | (rows[1] == 0)).all()


def _play_oware(position: Position, action: Array, game: Any) -> Position:
    (own, other), chain, grand_slam = _sow_oware(position.rows, action)
    taken = other * (chain & ~grand_slam if game.grand_slam == "void" else chain)
    captured = taken.sum(dtype=jnp.int8)
    rows = jnp.stack([other - taken, own])
    stores = jnp.stack([position.stores[1], position.stores[0] + captured])
    quiet = jnp.where(captured > 0, 0, jnp.minimum(position.quiet, MOST_COUNTED - 1) + 1)

    ending = _first_ending(
        (MAJORITY, _has_majority(stores, game)),
        (QUIET_LIMIT, quiet >= game.quiet_limit if game.quiet_limit else False),
        (NO_LEGAL_MOVE, ~_oware_moves(rows).any()),
    )
    sweeps = (ending != LIVE) & (ending != MAJORITY)
    return Position(*_swept_if(sweeps, rows, stores), 1 - position.turn, quiet, ending)


# Kalah and Awari


def _play_kalah(position: Position, action: Array, game: Any) -> Position:
    pits, awari = game.pits, game.name == "awari"
    ring = jnp.column_stack([position.rows, position.stores]).ravel()
    sown, last = _sow(ring if awari else ring[:-1], action, skips_origin=False)
    sides = (sown if awari else jnp.append(sown, ring[-1])).reshape(2, pits + 1)
    (own, other), stores = sides[:, :pits], sides[:, pits]

    lone = (_places(pits) == last) & (own == 1)
    lone &= (other[::-1] > 0) | getattr(game, "capture_empty", False)
    taken = jnp.stack([own * lone, other * lone[::-1]])
    rows, stores = sides[:, :pits] - taken, stores.at[0].add(taken.sum(dtype=jnp.int8))

    ending = _first_ending(
        (MAJORITY, awari and _has_majority(stores, game)), (EMPTY_ROW, ~rows.any(1).all())
    )
    if not awari:
        rows, stores = _swept_if(ending != LIVE, rows, stores)
    again = position._replace(rows=rows, stores=stores, ending=ending)
    passed = again._replace(rows=rows[::-1], stores=stores[::-1], turn=1 - position.turn)
    return either(last == pits, again, passed)


# The encodings of oware_env/kernels/observe.py


def observe(position: Position, player: Array, game: Any, encoding: str) -> Array:
    own_turn, scale = position.turn == player, np.float32(1 / game.total_seeds)
    rows = jnp.where(own_turn, position.rows, position.rows[::-1])
    stores = jnp.where(own_turn, position.stores, position.stores[::-1]) * scale
    limit = getattr(game, "quiet_limit", None)
    quiet = jnp.float32(position.quiet) / limit if limit else 0
    status = jnp.array([quiet, own_turn & ~position.over], jnp.float32)
    counts = jnp.concatenate([rows.ravel() * scale, stores, status])
    if encoding == "counts":
        return counts
    slots = jnp.float32(jnp.minimum(rows, SLOTS - 1)[..., None] == jnp.arange(SLOTS))
    if encoding == "onehot":
        return jnp.concatenate([slots.ravel(), counts])
    channels = jnp.broadcast_arrays(rows * scale, stores[:, None], *status)
    return jnp.dstack([slots, *channels])


# To and from `States`, on the host


def positions_of(states: States) -> Position:
    mover_first = np.arange(len(states))[:, None], np.c_[states.turns, 1 - states.turns]
    return Position(
        rows=jnp.int8(states.boards.reshape(-1, 2, states.game.pits)[mover_first]),
        stores=jnp.int8(states.stores[mover_first]),
        turn=jnp.int32(states.turns),
        quiet=jnp.int32(states.quiet.clip(max=MOST_COUNTED)),
        ending=jnp.int8(ending_of(columns(states.packed))),
    )


def states_of(position: Position, game: Game, chosen: Any = slice(None)) -> States:
    """The `chosen` rows of a batch of any shape, once it is flat. Each is checked."""
    if (pits := position.rows.shape[-1]) != game.pits:
        raise ValueError(f"this state has {pits} pits a side, but {game} has {game.pits}")
    rows, stores, *status = (np.asarray(part, np.int64) for part in position)
    sides = np.dstack([rows.reshape(-1, 2, pits), stores.reshape(-1, 2)])[chosen]
    words: Any = (*pack_sides(sides).T, *(part.ravel()[chosen] for part in status))
    return States.from_packed(game, np.column_stack(make_position(*words)))
