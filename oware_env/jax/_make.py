"""Checking the options, and choosing the form."""

from typing import Any

from oware_env._batch.games import Games, checked_limit
from oware_env._batch.opponents import Opponents, checked_seat
from oware_env._batch.setup import Setup
from oware_env._core.game import Game
from oware_env._support.checks import flag, shown
from oware_env.jax._env import Env
from oware_env.jax._versus import Versus

_USUALLY_IN_GRAPH, _DEEPEST_IN_GRAPH = 2, 4  # Each depth costs six times the one before.
_REFUSED = {
    "exact_values": (False, "ask `perfect` about env.to_states(state)"),
    "mask_in_observation": (False, "the mask is state.legal_action_mask"),
    "on_illegal": ("forfeit", "an illegal move always forfeits"),
}


def make(
    game: Game | str = "oware",
    *,
    opponent: Any = None,
    seat: int | str = "random",
    in_graph: bool | None = None,
    auto_reset: bool = False,
    max_episode_steps: int | None = None,
    **options: Any,
) -> Env:
    """An environment for two players, or with an `opponent`, for one learner in `seat`.

    `options` are the game's, and `encoding`, `capture_reward`, `opening_moves` and `position`.
    `random` and minimax to depth 2 play inside the graph, and all others through a callback.
    `in_graph` overrides that, to depth 4.
    """
    for name, (usual, advice) in _REFUSED.items():
        if options.get(name, usual) != usual:
            raise ValueError(f"the JAX form cannot honour {name}={shown(options[name])}: {advice}")
    setup = Setup(game, make, False, _REFUSED, **options)
    if setup.end_on_repetition:
        raise ValueError(
            f"the JAX form cannot end {setup.game} on a repetition, as a state holds no history: "
            "use gymnasium.make_vec, or give end_on_repetition=False for games that play on"
        )
    terms = setup, checked_limit(max_episode_steps), flag("auto_reset", auto_reset)
    if opponent is None:
        if (seat, in_graph) != ("random", None):
            raise ValueError("seat and in_graph are for playing against an opponent: name one")
        return Env(*terms)
    seat, opponents = checked_seat(seat), Opponents.given(opponent, setup)
    _rehearse(Games(setup, 1, opponents=opponents, seat=seat))
    agent, *others = opponents.agents
    depth = getattr(agent, "minimax_depth", None) if agent.compiled and not others else None
    if in_graph is None:
        in_graph = depth is not None and depth <= _USUALLY_IN_GRAPH
    elif flag("in_graph", in_graph) and (depth is None or depth > _DEEPEST_IN_GRAPH):
        raise ValueError(
            f"only random, or minimax to depth {_DEEPEST_IN_GRAPH}, can play in the graph, not "
            f"{shown(opponent)}"
        )
    return Versus(*terms, opponents, seat, depth if in_graph else None)


def _rehearse(games: Games) -> None:
    """Play a start and one step, while a fault in either can still raise a plain error."""
    games.step(games.reset(0).step.masks.argmax(axis=1))
