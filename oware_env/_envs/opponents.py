"""Whom the learner plays, and from which seat: drawn afresh for each episode."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oware_env._agents.agent import Agent
from oware_env._agents.names import make_agent
from oware_env._agents.view import View
from oware_env._envs.setup import Setup
from oware_env._support.callbacks import address_of
from oware_env._support.checks import InputTypeError, real_number, shown
from oware_env.kernels.chance import Words
from oware_env.kernels.episodes import RANDOM_SEAT, Indices, draw_opponents

DEFAULT_OPPONENT = "minimax:2"
# How often a start is drawn again when the opponent ends the game before the learner has moved.
START_ATTEMPTS = 100


class Opponent(NamedTuple):
    agent: Agent
    entry: int  # Its place in the mix that it was drawn from, which `info["opponent"]` gives.
    owned: bool  # It was made here from a name, and so is closed here.


def make_opponent(player: Any, entry: int, setup: Setup) -> Opponent:
    agent = make_agent(
        player, setup.game, encoding=setup.encoding, mask_in_observation=setup.mask_in_observation
    )
    return Opponent(agent, entry, isinstance(player, str))


class Opponents:
    """The `mix` that new games draw from, and `earlier` opponents that are finishing their games.

    A game is `facing` an index into the two together.
    """

    def __init__(self, mix: list[Opponent], weights: list[float], earlier: list[Opponent]) -> None:
        self.mix, self.weights, self.earlier = mix, weights, earlier
        self.agents = [opponent.agent for opponent in mix + earlier]
        self.entries = np.array([opponent.entry for opponent in mix + earlier], np.int64)
        totals = np.cumsum(weights)
        self._cumulative = totals / totals[-1]

    @staticmethod
    def given(opponent: Any, setup: Setup) -> "Opponents":
        """One opponent, or a mix: a list, a dict of weights, or a list of (opponent, weight)."""
        players, weights = weighted(opponent)
        mix = [make_opponent(player, entry, setup) for entry, player in enumerate(players)]
        return Opponents(mix, (weights / weights.max()).tolist(), [])

    def with_earlier(self, earlier: list[Opponent]) -> "Opponents":
        return Opponents(self.mix, self.weights, earlier)

    def without_idle(self, facing: Indices) -> tuple["Opponents", Indices]:
        """Close the earlier opponents that no game faces, and number the others afresh."""
        needed = np.bincount(facing, minlength=len(self.agents)) > 0
        needed[: len(self.mix)] = True
        if needed.all():
            return self, facing
        kept = self.with_earlier(list(itertools.compress(self.earlier, needed[len(self.mix) :])))
        self.close(but=kept.agents)
        return kept, (needed.cumsum() - 1)[facing]

    @functools.cached_property
    def calls(self) -> Indices | None:
        """How a kernel asks each opponent for its move, if it can ask them all."""
        moves = [agent.compiled and getattr(agent, "kernel_move", None) for agent in self.agents]
        if not all(moves):
            return None
        return np.array([(address_of(import_module(module).called_move), n) for module, n in moves])  # type: ignore[misc]

    def __getstate__(self) -> dict[str, Any]:
        """Without the addresses, which hold in this process only."""
        return {name: value for name, value in vars(self).items() if name != "calls"}

    def draw(self, games: Indices, streams: Words, facing: Indices) -> None:
        """Write into `facing` an opponent of the mix for each of `games`."""
        draw_opponents(games, self._cumulative, streams, facing)

    def ask(self, drawn: Indices, games: Indices, view: View) -> Indices:
        """The moves in `games`, each by the opponent that was `drawn` for its game."""
        if len(self.agents) == 1:
            return view.ask(self.agents[0])
        actions, facing = np.empty(len(games), np.int64), drawn[games]
        for index, agent in enumerate(self.agents):
            if len(own := np.flatnonzero(facing == index)):
                actions[own] = view[own].ask(agent)
        return actions

    def close(self, but: Sequence[Agent] = ()) -> None:
        for opponent in self.mix + self.earlier:
            if opponent.owned and not any(opponent.agent is kept for kept in but):
                opponent.agent.close()


def checked_seat(seat: Any) -> int:
    if isinstance(seat, str) and seat == "random":
        return RANDOM_SEAT
    if isinstance(seat, int | np.integer) and not isinstance(seat, bool) and seat in (0, 1):
        return int(seat)
    raise ValueError(f"seat must be 0, 1 or 'random', not {shown(seat)}")


def no_move_left(start: object) -> ValueError:
    return ValueError(
        f"from {start} the opponent ends the game before the learner can move: "
        "choose another position or seat"
    )


def weighted(opponent: Any) -> tuple[list[Any], NDArray[np.float64]]:
    """The players of a mix, and their weights."""
    entries = list(opponent.items()) if isinstance(opponent, Mapping) else opponent
    entries = entries if isinstance(entries, list | tuple) else [entries]
    mix = [entry if isinstance(entry, list | tuple) else (entry, 1) for entry in entries]
    if any(len(entry) != 2 for entry in mix):
        raise InputTypeError(
            f"a mix lists opponents or (opponent, weight) pairs: {shown(opponent)}"
        )
    weights = np.array([real_number("an opponent's weight", weight, 0) for _, weight in mix])
    if not weights.any():
        raise ValueError(f"a mix needs an opponent with a weight above 0: {shown(opponent)}")
    return [player for player, _ in mix], weights
