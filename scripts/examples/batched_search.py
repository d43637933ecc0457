"""Minimax on whole arrays of states, as an agent: python batched_search.py [DEPTH]"""

import sys

import numpy as np

from oware_agents import Agent, View
from oware_agents.arena import evaluate
from oware_env import Game, Kalah, States


def move_values(states: States, depth: int) -> np.ndarray:
    """Shape (n, 6): the mover's lead `depth` moves on, for each action. An illegal one has -inf."""
    children, parents, actions = states.expand()
    # A child's value is for its own mover: the same player after an extra move, else the rival.
    sign = np.where(children.turns == states.turns[parents], 1, -1)
    values = np.full((len(states), 6), -np.inf)
    values[parents, actions] = sign * state_values(children, depth - 1)
    return values


def state_values(states: States, depth: int) -> np.ndarray:
    lead = (states.stores[:, 0] - states.stores[:, 1]) * np.where(states.turns == 0, 1, -1)
    if depth == 0:
        return lead
    return np.where(states.over, lead, move_values(states, depth).max(axis=1))


class BatchedSearch(Agent):
    """Holds up to 6**depth states for each game that it is asked about, so keep it shallow."""

    def __init__(self, game: Game, depth: int, seed: int | None = None) -> None:
        super().__init__(game, f"batched:{depth}", seed)
        self.depth = depth

    def choose(self, view: View) -> np.ndarray:
        values = move_values(view.states, self.depth)
        best = values == values.max(axis=1, keepdims=True)
        drawn = (view.random * best.sum(axis=1)).astype(int)  # Which of the best moves, from 0.
        return (best.cumsum(axis=1) > drawn[:, None]).argmax(axis=1)


if __name__ == "__main__":
    agent = BatchedSearch(Kalah(), int(sys.argv[1]) if len(sys.argv) > 1 else 4)
    print(evaluate(agent, agent.game, ["random", "minimax:2", "minimax:4"], games=200, seed=0))
