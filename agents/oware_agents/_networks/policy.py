"""The agent that plays a network's likeliest legal move, without search."""

import numpy as np

from oware_agents._networks.forward import likeliest_moves
from oware_agents._networks.network import Network
from oware_env._agent import Actions, Agent
from oware_env._kernels.bits import Positions
from oware_env._kernels.chance import Words
from oware_env._threads import Halt, spread


class Policy(Agent):
    def __init__(self, network: Network, name: str, seed: int | None = None) -> None:
        super().__init__(network.game, name, seed)
        self._network = network

    def _choose(self, positions: Positions, noise: Words) -> Actions:
        actions = np.empty(len(positions), np.int64)

        def work(part: slice, _halt: Halt) -> None:
            likeliest_moves(self._network.evaluator(), positions[part], actions[part])

        spread(work, len(positions), self._network.seconds_a_position)
        return actions
