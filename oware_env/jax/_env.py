"""The two-player environment: rewards, illegal moves, time limits and starting again."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from oware_env._core.states import States
from oware_env._envs.setup import Setup
from oware_env._support.checks import shown
from oware_env.jax._observe import observe
from oware_env.jax._rules import Position, either, legal_moves, margin_for, play


class State(NamedTuple):
    """A pytree. The first six fields are as in pgx. Those after `reward` are internal."""

    current_player: Array
    observation: Array
    legal_action_mask: Array
    rewards: Array
    terminated: Array
    truncated: Array
    reward: Array
    """What the step gave the player who took it."""
    position: Position
    steps: Array
    key: Array
    memory: Any = ()


class Env:
    """What `make` gives. Its methods are pure and take one game: use `jax.vmap` for many."""

    num_players = 2

    def __init__(self, _setup: Setup, _limit: int | None, _auto_reset: bool) -> None:
        self._setup, self._limit, self._auto_reset = _setup, _limit, _auto_reset
        self.game = _setup.game
        self.num_actions, self.observation_shape = self.game.pits, _setup.layout.shape
        self._start = jax.tree.map(lambda rows: rows[0], positions_of(States([_setup.position])))  # type: ignore[list-item]

    def init(self, key: Array) -> State:
        """A new game. The key draws its opening, and whatever else is left to chance."""
        return self._begin(key_data(key), jnp.bool_(True))

    def step(self, state: State, action: Any, key: Array | None = None) -> State:
        """One move. An illegal or out-of-range one forfeits. pgx's `key` is taken, and unused."""
        action, mover = jnp.asarray(action), state.current_player
        if action.shape or not jnp.issubdtype(action.dtype, jnp.integer):
            raise ValueError(
                f"an action must be one integer, not {action.dtype} of shape {action.shape}: "
                "for many games, use jax.vmap(env.step)"
            )
        waits = (state.terminated | state.truncated) & (not self._auto_reset)
        idle = waits | state.position.over
        legal = (state.legal_action_mask & (jnp.arange(self.num_actions) == action)).any() & ~idle
        moved = either(legal, play(state.position, action, self.game), state.position)
        after = self._answered(state._replace(position=moved), legal)

        margin = margin_for(after.position, mover)
        gain = self._setup.capture_reward * (margin - margin_for(state.position, mover))
        reward = jnp.where(legal, gain + after.position.over * jnp.sign(margin), -1.0 + idle)
        terminated, steps = after.position.over | ~legal, state.steps + 1
        truncated = steps >= min(self._limit, 2**31 - 1) if self._limit else jnp.bool_(False)
        after = after._replace(steps=steps)
        if self._auto_reset:
            ended = terminated | truncated
            after = either(ended, self._begin(after.key, ended), after)
        after = self._shown(after._replace(terminated=terminated, truncated=truncated))
        after = after if self._auto_reset else either(waits, state, after)
        rewards = jnp.where(jnp.arange(2) == mover, reward, 0 - reward)
        return after._replace(reward=jnp.float32(reward), rewards=jnp.float32(rewards))

    def observe(self, state: State, player: Any) -> Array:
        """What either player sees."""
        return observe(state.position, player, self.game, self._setup.encoding)

    def from_states(self, states: States, key: Array) -> State:
        """A batch of games in these positions. It is not for use under `jit`."""
        positions = positions_of(States(states, self.game))
        keys = jax.random.split(jax.random.wrap_key_data(key_data(key)), len(positions.turn))
        return jax.vmap(lambda *each: self._shown(self._seated(self._at(*each))))(
            positions, key_data(keys)
        )

    def to_states(self, state: State) -> States:
        """The positions of one game, or of a batch of any shape. It is not for use under `jit`."""
        return states_of(state.position, self.game)

    def _begin(self, key: Array, wanted: Array) -> State:
        """A new game, which need be sound only if it is `wanted`."""
        position = jax.tree.map(jnp.asarray, self._start)
        if self._setup.opening_moves:
            key, draws = drawn(key, self._setup.opening_moves)
            (position, _), _ = jax.lax.scan(self._open, (position, False), draws)
        return self._shown(self._at(position, key))

    def _open(self, opening: tuple[Position, Any], draw: Array) -> tuple[Any, None]:
        """A random move, unless this or an earlier one would have ended the game."""
        position, stopped = opening
        after = play(position, any_of(legal_moves(position, self.game), draw), self.game)
        return (either(stopped | after.over, position, after), stopped | after.over), None

    def _at(self, position: Position, key: Array) -> State:
        nothing, no = jnp.float32(0), jnp.bool_(False)
        unseen = jnp.zeros(self.observation_shape, jnp.float32), jnp.zeros(self.num_actions, bool)
        flags = jnp.zeros(2, jnp.float32), position.over, no, nothing
        return State(position.turn, *unseen, *flags, position, jnp.int32(0), key)

    def _seated(self, state: State) -> State:
        """A game in a given position, once it is the caller's turn."""
        return state

    def _answered(self, state: State, moved: Array) -> State:
        """The state once it is again the caller's turn."""
        return state._replace(current_player=state.position.turn)

    def _shown(self, state: State) -> State:
        finished = state.position.over if self._auto_reset else state.terminated
        return state._replace(
            observation=self.observe(state, state.current_player),
            legal_action_mask=legal_moves(state.position, self.game) | finished,
        )


def key_data(key: Array) -> Array:
    """States hold plain words, which every library can store and stack."""
    if not hasattr(key, "dtype"):
        raise ValueError(f"expected a JAX key, such as jax.random.key(0), not {shown(key)}")
    return jax.random.key_data(key) if jnp.issubdtype(key.dtype, jax.dtypes.prng_key) else key


def drawn(key: Array, count: int) -> tuple[Array, Array]:
    """The next key, and `count` random 32-bit words."""
    words = jax.random.bits(jax.random.wrap_key_data(key), (len(key) + count,), jnp.uint32)
    return words[: len(key)], words[len(key) :]


def any_of(mask: Array, draw: Array) -> Array:
    """A uniform choice among a mask's actions, by a random word."""
    return (mask.cumsum(dtype=jnp.uint32) <= draw % mask.sum(dtype=jnp.uint32)).sum(dtype=jnp.int32)


def positions_of(states: States) -> Position:
    rows, stores = states.boards.reshape(-1, 2, states.game.pits), states.stores
    order = np.arange(len(states))[:, None], np.column_stack([states.turns, 1 - states.turns])
    small = (part[order].astype(np.int8) for part in (rows, stores))
    counts = (part.clip(max=2**31 - 1).astype(np.int32) for part in (states.turns, states.quiet))
    return Position(*small, *counts, states.over)  # type: ignore[call-arg]


def states_of(position: Position, game: Any, chosen: Any = slice(None)) -> States:
    turns = np.ravel(position.turn)[chosen]
    order = np.arange(len(turns))[:, None], np.column_stack([turns, 1 - turns])
    rows = np.asarray(position.rows).reshape(-1, 2, game.pits)[chosen][order]
    stores = np.asarray(position.stores).reshape(-1, 2)[chosen][order]
    boards = rows.reshape(-1, 2 * game.pits)
    return States.from_arrays(game, boards, stores, turns, np.ravel(position.quiet)[chosen])
