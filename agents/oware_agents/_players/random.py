"""The agent that plays any legal move."""

import numpy as np

from oware_env import Agent, CompiledMove, Game, View
from oware_env._support.checks import no_argument
from oware_env._support.jit import kernel, kernel_with
from oware_env.kernels import random_move
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import Position, Positions, position_at
from oware_env.kernels.rng import RandomBits, any_move
from oware_env.kernels.rules import legal_moves


@kernel
def _random_moves(positions: Positions, noise: RandomBits, rules: int, actions: Numbers) -> None:
    for index in range(len(positions)):
        actions[index] = any_move(legal_moves(position_at(positions, index), rules), noise[index])


@kernel_with(no_cfunc_wrapper=False)
def _compiled_move(position: Position, noise: int, rules: int, _parameters: Numbers) -> int:
    return any_move(legal_moves(position, rules), noise)


class Random(Agent):
    compiled = True
    minimax_depth = 0  # As `Minimax` has, for the JAX form.

    def choose(self, view: View) -> Numbers:
        actions = np.empty(len(view), np.int64)
        _random_moves(view.states.packed, view.noise, self.game.rules, actions)
        return actions

    def compiled_move(self) -> CompiledMove:
        return CompiledMove(_compiled_move, seconds=1e-8)

    def choose_one(self, position: Position, noise: int) -> int:
        return random_move(position, noise, self.game.rules)


def from_name(argument: str | None, game: Game, seed: int | None) -> Agent:
    no_argument("random", argument)
    return Random(game, "random", seed)
