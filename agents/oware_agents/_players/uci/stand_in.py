"""The move that is played while the hosted agent is not ready: a short search in plain Python."""

from collections.abc import Sequence

from oware_agents._search.thinking import Thought
from oware_env import State
from oware_env.kernels.repetition import ended_by_repetition, identity
from oware_env.kernels.rules import margin_for, result_for

_DEPTH = 2


def stand_in(state: State, history: Sequence[State] | None) -> Thought:
    game, seen = state.game, {identity(earlier.packed) for earlier in history or ()}

    def value(after: State, depth: int) -> tuple[int, int]:
        """The result if there is one, and then the lead in seeds."""
        repeated = identity(after.packed) in seen
        position = ended_by_repetition(after.packed) if repeated else after.packed
        if (over := repeated or after.over) or depth == 0:
            return over * result_for(position, state.turn), margin_for(position, state.turn)
        best = max if after.turn == state.turn else min
        return best(value(game.play(after, a), depth - 1) for a in game.legal_moves(after))

    _, action = max((value(game.play(state, a), _DEPTH - 1), a) for a in game.legal_moves(state))
    return Thought(action, _DEPTH, stand_in=True)
