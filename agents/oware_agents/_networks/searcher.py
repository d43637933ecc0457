"""The agent that searches with a zero network."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from oware_agents._analysis import Analysis
from oware_agents._budget import Budget
from oware_agents._clock import NANOSECONDS_A_MILLISECOND, NEVER
from oware_agents._networks.network import Network
from oware_agents._networks.search import LIMITS, chosen_move, deepest, grow, search_each
from oware_agents._networks.tree import NODE, ROOT, UNPROVEN, Tree
from oware_agents._thinking import Terms, Thought
from oware_env._agent import Actions, Agent
from oware_env._kernels.bits import PITS, Position, Positions
from oware_env._kernels.chance import Words
from oware_env._state import State
from oware_env._threads import HALT, Halt, spread, time_limit

MOST_SIMULATIONS = 4_000_000  # A tree of this size takes about 600 MB.
_MOST_SIMULATIONS_A_MILLISECOND = 4000
_EXPLORATION = 1.5
_NEARLY_SURE = 0.999


class Searcher(Agent):
    def __init__(
        self, network: Network, budget: Budget, name: str, seed: int | None = None
    ) -> None:
        super().__init__(network.game, name, seed)
        self._network, self._simulations = network, budget.nodes
        self._limits = _limits(budget.nodes, budget.milliseconds)
        self._seconds_a_move = (budget.milliseconds or 0) / 1000
        self._seconds_a_move += (budget.nodes or 0) * network.seconds_a_position

    def analyse(self, state: State) -> Analysis:
        """Each move's expected result for the mover, which is +1 or -1 only when proven.

        `nodes` counts simulations. `act` trusts the move that was searched most, which now and
        then is not the one of highest value.
        """
        position, trees = self._live(state), []

        def work(_part: slice, halt: Halt) -> None:
            trees.append(self._grown(position, self._limits, halt))

        spread(work, 1, self._seconds_a_move)
        root = trees[0][ROOT]
        estimates = root["mean"].clip(-_NEARLY_SURE, _NEARLY_SURE)
        values = np.where(root["proof"] == UNPROVEN, estimates, root["proof"])
        listed = {action: float(values[action]) for action in self.game.legal_moves(state)}
        return Analysis(listed, _simulations(trees[0]), _depth(trees[0]))

    def _choose(self, positions: Positions, noise: Words) -> Actions:
        actions = np.empty(len(positions), np.int64)

        def work(part: slice, halt: Halt) -> None:
            tree, net = _new_tree(self._limits), self._network.evaluator()
            search_each(tree, positions[part], self._limits, net, halt, actions[part])

        spread(work, len(positions), self._seconds_a_move)
        return actions

    def _think(self, state: State, terms: Terms) -> Iterator[Thought]:
        """A time budget gives way to the terms, a count stays a cap, and a depth means nothing."""
        position, limits = self._live(state), self._limits
        if terms.infinite or terms.nodes or terms.milliseconds:
            caps = filter(None, (terms.nodes, self._simulations))
            limits = _limits(min(caps, default=None), terms.milliseconds)
        # A stop may come before the real search has begun.
        trees = [self._grown(position, _limits(1, None), np.zeros(1, HALT))]

        def work(_part: slice, halt: Halt) -> None:
            trees.append(self._grown(position, limits, halt))

        with suppress(TimeoutError), time_limit(math.inf, terms.stop):
            spread(work, 1, math.inf)
        yield Thought(chosen_move(trees[-1]), _depth(trees[-1]), _simulations(trees[-1]))

    def _grown(self, position: Position, limits: Any, halt: Halt) -> Tree:
        tree = _new_tree(limits)
        return tree[: grow(tree, position, limits, self._network.evaluator(), halt)]


def _limits(simulations: int | None, milliseconds: int | None) -> Any:
    most, nanoseconds = min(simulations or MOST_SIMULATIONS, MOST_SIMULATIONS), NEVER
    if milliseconds:
        most = min(most, milliseconds * _MOST_SIMULATIONS_A_MILLISECOND)
        nanoseconds = milliseconds * NANOSECONDS_A_MILLISECOND
    return np.array([(most, nanoseconds, _EXPLORATION)], LIMITS)


def _new_tree(limits: Any) -> Tree:
    return np.empty(1 + max(PITS, limits[0]["simulations"]), NODE)


def _simulations(tree: Tree) -> int:
    return int(tree[ROOT]["visits"].sum())


def _depth(tree: Tree) -> int:
    return deepest(tree, np.empty(len(tree), np.int64))
