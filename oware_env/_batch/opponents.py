"""Whom the learner plays, and from which seat: drawn afresh for each episode."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oware_env._agents.agent import Agent
from oware_env._agents.names import make_agent
from oware_env._agents.view import View
from oware_env._batch.setup import Setup
from oware_env._batch.step import RANDOM_SEAT
from oware_env._support.checks import InputTypeError, real_number, shown
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.compiled_moves import CompiledMove

DEFAULT_OPPONENT = "minimax:2"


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

    A game's opponent is an index into `agents`, which has the two together.
    """

    def __init__(self, mix: list[Opponent], weights: list[float], earlier: list[Opponent]) -> None:
        self.mix, self.weights, self.earlier = mix, weights, earlier
        self.agents = [opponent.agent for opponent in mix + earlier]
        self.odds = np.cumsum(weights or [1.0])
        self.odds /= self.odds[-1]

    @staticmethod
    def given(opponent: Any, setup: Setup) -> "Opponents":
        """One opponent, or a mix: a list, a dict of weights, or a list of (opponent, weight)."""
        players, weights = weighted(opponent)
        mix = [make_opponent(player, entry, setup) for entry, player in enumerate(players)]
        return Opponents(mix, (weights / weights.max()).tolist(), [])

    def with_earlier(self, earlier: list[Opponent]) -> "Opponents":
        return Opponents(self.mix, self.weights, earlier)

    def without_idle(self, indices: Numbers) -> tuple["Opponents", Numbers]:
        """Close the earlier opponents that no game has, and number the others afresh."""
        needed = np.bincount(indices, minlength=len(self.agents)) > 0
        needed[: len(self.mix)] = True
        if needed.all():
            return self, indices
        kept = self.with_earlier(list(itertools.compress(self.earlier, needed[len(self.mix) :])))
        self.close(but=kept.agents)
        return kept, (needed.cumsum() - 1)[indices]

    @functools.cached_property
    def table(self) -> Numbers:
        """A row for each agent: its entry, and the words of its compiled move or else zeros."""
        rows = [
            [opponent.entry, *(move.words() if move else [0])]
            for opponent, move in zip(self.mix + self.earlier, self._compiled_moves, strict=True)
        ] or [[0, 0]]
        width = max(map(len, rows))
        return np.array([row + [0] * (width - len(row)) for row in rows], np.int64)

    @functools.cached_property
    def seconds_a_move(self) -> float:
        """That of the slowest compiled move."""
        return max((move.seconds for move in self._compiled_moves if move), default=0.0)

    @functools.cached_property
    def _compiled_moves(self) -> list[CompiledMove | None]:
        return [agent.compiled_move() for agent in self.agents]

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the addresses, which hold in this process only."""
        return Opponents, (self.mix, self.weights, self.earlier)

    def ask(self, indices: Numbers, view: View) -> Numbers:
        """The moves in a view, each by the opponent that has its index."""
        if len(self.agents) == 1:
            return view.ask(self.agents[0])
        actions = np.empty(len(view), np.int64)
        for index, agent in enumerate(self.agents):
            if len(rows := np.flatnonzero(indices == index)):
                actions[rows] = view[rows].ask(agent)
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
