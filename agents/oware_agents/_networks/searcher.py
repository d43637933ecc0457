"""The agent that searches with a zero network."""

import numpy as np

from oware_agents._analysis import Analysis
from oware_agents._budget import Budget
from oware_agents._clock import NANOSECONDS_A_MILLISECOND, NEVER
from oware_agents._networks.network import Network
from oware_agents._networks.search import LIMITS, deepest, grow, search_each
from oware_agents._networks.tree import NODE, ROOT, UNPROVEN, Tree
from oware_env._agent import Actions, Agent
from oware_env._kernels.bits import PITS, Positions
from oware_env._kernels.chance import Words
from oware_env._state import State
from oware_env._threads import Halt, spread

MOST_SIMULATIONS = 4_000_000  # A tree of this size takes about 600 MB.
_MOST_SIMULATIONS_A_MILLISECOND = 4000
_EXPLORATION = 1.5
_NEARLY_SURE = 0.999


class Searcher(Agent):
    def __init__(
        self, network: Network, budget: Budget, name: str, seed: int | None = None
    ) -> None:
        super().__init__(network.game, name, seed)
        self._network = network
        if budget.milliseconds:
            simulations = budget.milliseconds * _MOST_SIMULATIONS_A_MILLISECOND
            nanoseconds = budget.milliseconds * NANOSECONDS_A_MILLISECOND
            self._seconds_a_move = budget.milliseconds / 1000
        else:
            simulations, nanoseconds = budget.nodes or 1, NEVER
            self._seconds_a_move = simulations * network.seconds_a_position
        limits = min(simulations, MOST_SIMULATIONS), nanoseconds, _EXPLORATION
        self._limits = np.array([limits], LIMITS)

    def analyse(self, state: State) -> Analysis:
        """Each move's expected result for the mover, which is +1 or -1 only when proven.

        `nodes` counts simulations. `act` trusts the move that was searched most, which now and
        then is not the one of highest value.
        """
        position, tree, sizes = self._live(state), self._new_tree(), []

        def work(_part: slice, halt: Halt) -> None:
            sizes.append(grow(tree, position, self._limits, self._network.evaluator(), halt))

        spread(work, 1, self._seconds_a_move)
        root, size = tree[ROOT], sizes[0]
        estimates = root["mean"].clip(-_NEARLY_SURE, _NEARLY_SURE)
        values = np.where(root["proof"] == UNPROVEN, estimates, root["proof"])
        return Analysis(
            {action: float(values[action]) for action in self.game.legal_moves(state)},
            int(root["visits"].sum()),
            deepest(tree[:size], np.empty(size, np.int64)),
        )

    def _choose(self, positions: Positions, noise: Words) -> Actions:
        actions = np.empty(len(positions), np.int64)

        def work(part: slice, halt: Halt) -> None:
            net = self._network.evaluator()
            search_each(self._new_tree(), positions[part], self._limits, net, halt, actions[part])

        spread(work, len(positions), self._seconds_a_move)
        return actions

    def _new_tree(self) -> Tree:
        return np.empty(1 + max(PITS, self._limits[0]["simulations"]), NODE)
