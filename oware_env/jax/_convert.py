"""Between `States` and the JAX form's positions. This runs on the host."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from oware_env._core.game import Game
from oware_env._core.states import States
from oware_env.jax._rules import MOST_COUNTED, Position
from oware_env.kernels.bits import columns, ending_of, make_position, pack_sides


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
