"""The agent `mcts:N`."""

import copy
import functools
from collections.abc import Iterator

import numpy as np

from oware_agents._players.mcts.search import NODE, ROOT, Tree, choose_each, deepest, grow
from oware_agents._search.analysis import Analysis
from oware_agents._search.budget import Budget
from oware_agents._search.thinking import Thought, even_if_halted
from oware_env import Agent, Game, State, View
from oware_env._support.checks import typed_number
from oware_env._support.memory import require_memory
from oware_env._support.threads import NEVER_HALT, Halt, spread, stoppable
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import MOST_PITS

MOST_SIMULATIONS = 10_000_000  # A tree of this size takes 400 MB.
_SECONDS_A_SIMULATION = 2e-6


class Mcts(Agent):
    """Runs `simulations` random games a move, and plays the move that it tried most."""

    compiled = True

    def __init__(self, game: Game, simulations: int, seed: int | None = None) -> None:
        super().__init__(game, f"mcts:{simulations}", seed)
        self._simulations = simulations
        require_memory(f"a tree of {simulations:,} simulations", simulations * NODE.itemsize)

    def analyse(self, state: State) -> Analysis:
        """Each move's mean result for the mover, from -1 to 1. `nodes` counts simulations.

        There is at least one simulation for each move. The same state gives the same analysis
        until the agent next acts, and analysing does not change how it plays.
        """
        view, moves = copy.deepcopy(self).view([state]), self.game.legal_moves(state)
        simulations = max(self._simulations, len(moves))
        tree, start = _new_tree(simulations), (view.states[0].packed, self.game.rules)
        work = functools.partial(grow, tree, simulations, *start, view.noise.copy())
        _, size = stoppable(work, simulations * _SECONDS_A_SIMULATION)
        children = {action: tree[tree["children"][ROOT, action]] for action in moves}
        values = {a: int(child["total"]) / int(child["visits"]) for a, child in children.items()}
        return Analysis(values, simulations, deepest(tree[:size]))

    def choose(self, view: View) -> Numbers:
        positions, streams = view.states.packed, view.noise.copy()
        actions = np.empty(len(view), np.int64)
        simulations, rules = self._simulations, self.game.rules

        def work(part: slice, halt: Halt) -> None:
            tree = _new_tree(simulations)
            choose_each(
                tree, simulations, positions[part], rules, streams[part], halt, actions[part]
            )

        spread(
            work, len(positions), simulations * _SECONDS_A_SIMULATION, simulations * NODE.itemsize
        )
        return actions

    def _think(self, state: State, budget: Budget) -> Iterator[Thought]:
        """A budget can cut a search short. It cannot make it longer than N."""
        noise, rules = self.view([state]).noise, self.game.rules

        def thought(simulations: int, halt: Halt) -> Thought:
            tree = _new_tree(simulations)
            action, _ = grow(tree, simulations, state.packed, rules, noise.copy(), halt)
            return Thought(action, nodes=int(tree["visits"][ROOT]))

        simulations = min(self._simulations, budget.nodes or MOST_SIMULATIONS)
        yield thought(min(simulations, MOST_PITS), NEVER_HALT)
        yield from even_if_halted(functools.partial(thought, simulations))


def _new_tree(simulations: int) -> Tree:
    return np.empty(simulations + 1, NODE)


def from_name(argument: str | None, game: Game, seed: int | None) -> Agent:
    return Mcts(game, typed_number("the N of mcts:N", argument, 1, MOST_SIMULATIONS), seed)
