"""The agent `mcts:N`."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from oware_agents._analysis import Analysis
from oware_agents._mcts.search import NODE, ROOT, Tree, choose_each, deepest, grow
from oware_agents._thinking import Terms, Thought
from oware_env._agent import Actions, Agent
from oware_env._checks import typed_number
from oware_env._game import Game
from oware_env._kernels.bits import PITS, Position, Positions
from oware_env._kernels.chance import Words, draw_one
from oware_env._state import State
from oware_env._threads import HALT, Halt, spread, time_limit

MOST_SIMULATIONS = 10_000_000  # A tree of this size takes 400 MB.
_SECONDS_A_SIMULATION = 2e-6


class Mcts(Agent):
    """Runs `simulations` random games a move, and plays the move that it tried most."""

    def __init__(self, game: Game, simulations: int, seed: int | None = None) -> None:
        super().__init__(game, f"mcts:{simulations}", seed)
        self._simulations = simulations

    def analyse(self, state: State) -> Analysis:
        """Each move's mean result for the mover, from -1 to 1. `nodes` counts simulations.

        There is at least one simulation for each move. The same state gives the same analysis
        until the agent next acts, and analysing does not change how it plays.
        """
        position, moves = self._live(state), self.game.legal_moves(state)
        simulations, sizes = max(self._simulations, len(moves)), []
        tree, stream = _new_tree(simulations), self._next_stream()

        def work(_part: slice, halt: Halt) -> None:
            sizes.append(grow(tree, simulations, position, self.game._rules, stream, halt)[1])

        spread(work, 1, simulations * _SECONDS_A_SIMULATION)
        children = {action: tree[tree["children"][ROOT, action]] for action in moves}
        values = {a: int(child["total"]) / int(child["visits"]) for a, child in children.items()}
        return Analysis(values, simulations, deepest(tree[: sizes[0]]))

    def _choose(self, positions: Positions, noise: Words) -> Actions:
        actions, streams = np.empty(len(positions), np.int64), noise.copy()
        simulations, rules = self._simulations, self.game._rules

        def work(part: slice, halt: Halt) -> None:
            tree = _new_tree(simulations)
            choose_each(
                tree, simulations, positions[part], rules, streams[part], halt, actions[part]
            )

        spread(work, len(positions), simulations * _SECONDS_A_SIMULATION)
        return actions

    def _think(self, state: State, terms: Terms) -> Iterator[Thought]:
        """The terms can cut a search short. They cannot make it longer than N."""
        position, stream = self._live(state), np.array([draw_one(self._stream, 0)], np.int64)
        simulations = min(self._simulations, terms.nodes or MOST_SIMULATIONS)
        thoughts = [
            self._thought(position, min(simulations, PITS), stream.copy(), np.zeros(1, HALT))
        ]

        def work(_part: slice, halt: Halt) -> None:
            thoughts.append(self._thought(position, simulations, stream, halt))

        with suppress(TimeoutError), time_limit(terms.seconds, terms.stop):
            spread(work, 1, math.inf)
        yield thoughts[-1]

    def _thought(self, position: Position, simulations: int, stream: Words, halt: Halt) -> Thought:
        tree = _new_tree(simulations)
        action, _ = grow(tree, simulations, position, self.game._rules, stream, halt)
        return Thought(action, nodes=int(tree["visits"][ROOT]))

    def _next_stream(self) -> Words:
        """The stream that the next `act` will search with."""
        return np.array([draw_one(self._stream.copy(), 0)], np.int64)


def _new_tree(simulations: int) -> Tree:
    return np.empty(simulations + 1, NODE)


def from_name(argument: str | None, game: Game, seed: int | None) -> Agent:
    return Mcts(game, typed_number("the N of mcts:N", argument, 1, MOST_SIMULATIONS), seed)
