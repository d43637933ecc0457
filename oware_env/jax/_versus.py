"""The single-learner environment, whose opponent plays in the graph or on the host."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from oware_env._agents.view import View
from oware_env._batch.opponents import Opponents
from oware_env._batch.setup import Setup
from oware_env._batch.step import RANDOM_SEAT, START_ATTEMPTS
from oware_env.jax._convert import states_of
from oware_env.jax._env import Env, State, any_of, drawn, varying
from oware_env.jax._rules import Position, either, legal_moves, margin_for, play
from oware_env.kernels.hashing import fraction
from oware_env.kernels.rng import draw_each

_ILLEGAL = -1000


class Memory(NamedTuple):
    """What tells the opponent one game from another."""

    episode: Array  # Two random words, which also draw the opponent from a mix.
    has_moved: Array


class Versus(Env):
    """`current_player` is the learner's seat. With a `depth`, minimax is played in the graph."""

    def __init__(
        self,
        setup: Setup,
        limit: int | None,
        auto_reset: bool,
        opponents: Opponents,
        seat: int,
        depth: int | None,
    ) -> None:
        super().__init__(setup, limit, auto_reset)
        self._opponents, self._seat, self._depth = opponents, seat, depth

    def _begin(self, key: Array, wanted: Array) -> State:
        """The start is drawn again if the opponent ends the game before the learner has moved."""

        def deal(attempt: tuple[State, Array]) -> tuple[State, Array]:
            key, (draw,) = drawn(attempt[0].key, 1)
            seat = jnp.int32(draw % 2 if self._seat == RANDOM_SEAT else self._seat)
            state = Env._begin(self, key, wanted)._replace(current_player=seat)
            return varying(self._answered(state, is_due(attempt)), key), attempt[1] + 1

        def is_due(attempt: tuple[State, Array]) -> Array:
            state, count = attempt
            return wanted & ((count == 0) | state.position.over) & (count < START_ATTEMPTS)

        blank = self._at(self._start, key)
        state, _ = jax.lax.while_loop(is_due, deal, varying((blank, jnp.int32(0)), key))
        return self._observed(state._replace(terminated=state.position.over))

    def _seated(self, state: State) -> State:
        if self._seat != RANDOM_SEAT:
            state = self._answered(
                state._replace(current_player=jnp.int32(self._seat)), jnp.bool_(True)
            )
        return state._replace(terminated=state.position.over)

    def _at(self, position: Position, key: Array) -> State:
        key, episode = drawn(key, 2)
        return super()._at(position, key)._replace(memory=Memory(episode, jnp.bool_(False)))

    def _answered(self, state: State, moved: Array) -> State:
        def is_due(turn: tuple[Position, Array, Memory]) -> Array:
            return moved & ~turn[0].over & (turn[0].turn != state.current_player)

        def reply(turn: tuple[Position, Array, Memory]) -> tuple[Position, Array, Memory]:
            position, (key, noise), memory = turn[0], drawn(turn[1], 2), turn[2]
            if self._depth is None:
                # Under vmap this runs for every game while any is due, so the host is told which.
                shown = is_due(turn), position, noise, memory
                answer = jax.ShapeDtypeStruct((), jnp.int32)
                action = jax.pure_callback(self._ask, answer, *shown, vmap_method="broadcast_all")
            else:
                values = move_values(position, self._depth, self.game)
                action = any_of(values == values.max(), noise[0])
            memory = memory._replace(has_moved=memory.has_moved | True)
            return play(position, action, self.game), key, memory

        position, key, memory = jax.lax.while_loop(
            is_due, reply, varying((state.position, state.key, state.memory), state.key)
        )
        return state._replace(position=position, key=key, memory=memory)

    def _ask(self, due: Any, position: Position, noise: Any, memory: Memory) -> Any:
        """On the host: the opponents' moves in the games that are due, of a batch of any shape."""
        actions, games = np.zeros(np.shape(due), np.int32), np.flatnonzero(due)
        noise, episodes = (
            np.ravel(words).view(np.int64)[games] for words in (noise, memory.episode)
        )
        ids, first = (episodes >> 3) & (2**60 - 1), ~np.ravel(memory.has_moved)[games]
        view = View(self.game, states_of(position, self.game, games).packed, noise, ids, first)
        points: Any = fraction(draw_each(episodes))  # type: ignore[arg-type]
        drawn = self._opponents.odds.searchsorted(points, "right")
        actions.flat[games] = self._opponents.ask(drawn, view)
        return actions


def move_values(position: Position, depth: int, game: Any) -> Array:
    """Each action's store difference `depth` moves ahead, by plain minimax. At 0, all are equal."""

    def value(action: Array) -> Array:
        after = play(position, action, game)
        if depth == 1:
            return margin_for(after, position.turn)
        best = move_values(after, depth - 1, game).max()
        later = jnp.where(after.turn == position.turn, best, -best)
        return either(after.over, margin_for(after, position.turn), later)

    values = jax.vmap(value)(jnp.arange(game.pits)) if depth else 0
    return jnp.where(legal_moves(position, game), values, _ILLEGAL)
