"""Flat Monte Carlo in Numba, rated on the ladder: python numba_playouts.py [PLAYOUTS]"""

import sys
from typing import Any

import numba
import numpy as np

from oware_agents import Agent, View
from oware_agents.arena import rate
from oware_env import Game, Kalah, kernels


@numba.njit
def playout(position: Any, player: int, noise: int, rules: int) -> tuple[int, int]:
    """`player`'s result after random moves to the end, and the last random word used."""
    while not kernels.is_over(position):
        noise = kernels.next_noise(noise)
        position = kernels.play(position, kernels.random_move(position, noise, rules), rules)
    return kernels.result_for(position, player), noise


@numba.njit
def mean_results(packed: np.ndarray, noises: np.ndarray, rules: int, playouts: int) -> np.ndarray:
    """Shape (n, 6): the mover's mean result after each action. An illegal one has -inf."""
    means = np.full((len(packed), 6), -np.inf)
    for row in range(len(packed)):
        position, noise = kernels.position_at(packed, row), noises[row]
        mover, moves = kernels.turn_of(position), kernels.legal_moves(position, rules)
        for action in range(6):
            if kernels.has_move(moves, action):
                after, total = kernels.play(position, action, rules), 0
                for _ in range(playouts):
                    result, noise = playout(after, mover, noise, rules)
                    total += result
                means[row, action] = total / playouts
    return means


class Playouts(Agent):
    compiled = True  # All its chance is view.noise, and no move depends on an earlier one.

    def __init__(self, game: Game, playouts: int, seed: int | None = None) -> None:
        super().__init__(game, f"playouts:{playouts}", seed)
        self.playouts = playouts

    def choose(self, view: View) -> np.ndarray:
        means = mean_results(view.states.packed, view.noise, self.game.rules, self.playouts)
        return means.argmax(axis=1)


if __name__ == "__main__":
    agent = Playouts(Kalah(), int(sys.argv[1]) if len(sys.argv) > 1 else 100)
    print(rate(agent, agent.game, games=200, seed=0))
