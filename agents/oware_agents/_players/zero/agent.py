"""The agent that searches with a zero network, and the reading of its name."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from oware_agents._networks.network import Network
from oware_agents._networks.sources import is_sb3
from oware_agents._networks.tree import NODE, ROOT, UNPROVEN, Tree
from oware_agents._players.network import NetworkAgent, named_file, own_network, shipped_network
from oware_agents._players.zero.search import LIMITS, chosen_move, deepest, grow, search_each
from oware_agents._search.analysis import Analysis, live
from oware_agents._search.budget import Budget, split_budget
from oware_agents._search.clock import nanoseconds
from oware_agents._search.history import NO_LINE, GameSoFar, line_in, line_to
from oware_agents._search.thinking import Thought, even_if_halted
from oware_env import Agent, Game, State, View
from oware_env._support.checks import shown
from oware_env._support.memory import how_many_fit, require_memory
from oware_env._support.threads import NEVER_HALT, Halt, spread, stoppable
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import MOST_PITS, Position, Positions

MOST_SIMULATIONS = 4_000_000  # A tree of this size takes about 600 MB.
_MOST_SIMULATIONS_A_MILLISECOND = 4000
_EXPLORATION = 1.5
_NEARLY_SURE = 0.999


class Searcher(Agent):
    compiled = _heeds_history = True

    def __init__(
        self, network: Network, budget: Budget, name: str, seed: int | None = None
    ) -> None:
        super().__init__(network.game, name, seed)
        self._network, self._simulations = network, budget.nodes
        require_memory(f"the tree of {name}", (budget.nodes or 0) * NODE.itemsize)
        self.clocked = budget.milliseconds is not None
        self._limits = _limits(budget.nodes, budget.milliseconds)
        self._seconds_a_move = (budget.milliseconds or 0) / 1000
        self._seconds_a_move += (budget.nodes or 0) * network.seconds_a_position

    def analyse(self, state: State, history: GameSoFar = None) -> Analysis:
        """Each move's expected result for the mover, which is +1 or -1 only when proven.

        `nodes` counts simulations. `act` trusts the move that was searched most, which now and
        then is not the one of highest value. `history` is as for `act`.
        """
        position, line = live(self, state).packed, line_to(self, state, history)
        work = functools.partial(self._grown, position, line, self._limits)
        tree = stoppable(work, self._seconds_a_move)
        root = tree[ROOT]
        estimates = root["mean"].clip(-_NEARLY_SURE, _NEARLY_SURE)
        values = np.where(root["proof"] == UNPROVEN, estimates, root["proof"])
        listed = {action: float(values[action]) for action in self.game.legal_moves(state)}
        opinion = self._network.opinion(live(self, state))
        return Analysis(listed, _simulations(tree), _depth(tree), *opinion)

    def fingerprint(self) -> str:
        return self._network.digest()

    def choose(self, view: View) -> Numbers:
        positions, actions = view.states.packed, np.empty(len(view), np.int64)

        def work(part: slice, halt: Halt) -> None:
            tree, net = _new_tree(self._limits), self._network.evaluator()
            pieces = [(part, NO_LINE)]
            if view.history is not None:
                pieces = [(slice(n, n + 1), line_in(view, n)) for n in range(len(view))[part]]
            for rows, line in pieces:
                search_each(tree, positions[rows], line, self._limits, net, halt, actions[rows])

        tree_bytes = int(self._limits[0]["simulations"]) * NODE.itemsize
        spread(work, len(positions), self._seconds_a_move, tree_bytes)
        return actions

    def _think(self, state: State, budget: Budget, history: GameSoFar) -> Iterator[Thought]:
        """A time gives way to the budget given, a count stays a cap, and a depth means nothing."""
        line = line_to(self, state, history)

        def thought(limits: Any, halt: Halt) -> Thought:
            tree = self._grown(state.packed, line, limits, halt)
            return Thought(chosen_move(tree), _depth(tree), _simulations(tree))

        limits = self._limits
        if budget.infinite or budget.nodes or budget.milliseconds:
            caps = filter(None, (budget.nodes, self._simulations))
            limits = _limits(min(caps, default=None), budget.milliseconds)
        yield thought(_limits(1, None), NEVER_HALT)
        yield from even_if_halted(functools.partial(thought, limits))

    def _grown(self, position: Position, line: Positions, limits: Any, halt: Halt) -> Tree:
        tree = _new_tree(limits)
        return tree[: grow(tree, position, line, limits, self._network.evaluator(), halt)]


def _limits(simulations: int | None, milliseconds: int | None) -> Any:
    affordable = milliseconds and milliseconds * _MOST_SIMULATIONS_A_MILLISECOND
    most = min(filter(None, (simulations, affordable, MOST_SIMULATIONS)))
    most = most if simulations else how_many_fit(most, NODE.itemsize)
    return np.array([(most, nanoseconds(milliseconds), _EXPLORATION)], LIMITS)


def _new_tree(limits: Any) -> Tree:
    return np.empty(1 + max(MOST_PITS, limits[0]["simulations"]), NODE)


def _simulations(tree: Tree) -> int:
    return int(tree[ROOT]["visits"].sum())


def _depth(tree: Tree) -> int:
    return deepest(tree, np.empty(len(tree), np.int64))


def from_name(argument: str | None, game: Game, seed: int | None, any_rules: bool = False) -> Agent:
    budget, path = split_budget("zero", argument, ("ms", "nodes", ""), MOST_SIMULATIONS)
    network = (
        shipped_network("zero", game, any_rules)
        if path is None
        else _own_zero(path, game, any_rules)
    )
    name = "zero" if argument is None else f"zero:{argument}"
    return Searcher(network, budget, name, seed) if budget else NetworkAgent(network, name, seed)


def _own_zero(path: str, game: Game, any_rules: bool) -> Network:
    try:
        file = named_file("zero", path)
    except FileNotFoundError as error:
        if path[0].isdigit():
            raise ValueError(
                f"{shown(path)} is neither a file nor a budget, as in zero:800 or zero:100ms"
            ) from None
        raise error from None
    if is_sb3(file):
        raise ValueError(f"{file} holds a Stable-Baselines3 model: play it as ppo:{path}")
    return own_network("zero", file, game, any_rules)
