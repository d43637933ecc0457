"""The encodings of oware_env/kernels/observe.py, on arrays."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from oware_env.jax._rules import Position
from oware_env.kernels.widen import SLOTS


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
