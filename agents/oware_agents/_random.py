"""The agent that plays any legal move."""

import numpy as np

from oware_env._agent import Actions, Agent
from oware_env._game import Game
from oware_env._kernels.bits import Position, Positions, position_at
from oware_env._kernels.chance import Words, any_move
from oware_env._kernels.jit import kernel
from oware_env._kernels.rules import legal_moves
from oware_env._names import no_argument


@kernel
def _random_move(position: Position, noise: int, rules: int) -> int:
    return any_move(legal_moves(position, rules), noise)


@kernel
def _random_moves(positions: Positions, noise: Words, rules: int, actions: Actions) -> None:
    for index in range(len(positions)):
        actions[index] = any_move(legal_moves(position_at(positions, index), rules), noise[index])


class Random(Agent):
    def _choose(self, positions: Positions, noise: Words) -> Actions:
        actions = np.empty(len(positions), np.int64)
        _random_moves(positions, noise, self.game._rules, actions)
        return actions

    def _choose_one(self, position: Position, noise: int) -> int:
        return _random_move(position, noise, self.game._rules)


def from_name(argument: str | None, game: Game, seed: int | None) -> Agent:
    no_argument("random", argument)
    return Random(game, "random", seed)
