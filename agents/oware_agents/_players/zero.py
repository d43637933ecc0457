"""The agents `zero[:BUDGET][:PATH]`: PUCT until the budget is spent or the result is proven."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from oware_agents._networks.forward import Evaluator
from oware_agents._networks.network import Network
from oware_agents._networks.sources import is_sb3
from oware_agents._networks.tree import (
    DRAW,
    NODE,
    ROOT,
    UNPROVEN,
    Node,
    Tree,
    most_promising,
    moves_of,
    plant,
    proof_of,
    simulate,
)
from oware_agents._players.network import NetworkAgent, named_file, own_network, shipped_network
from oware_agents._search import (
    NO_LINE,
    Analysis,
    Budget,
    GameSoFar,
    SearchAgent,
    SearchResult,
    even_if_halted,
    line_in,
    line_to,
    live,
    split_budget,
)
from oware_env import Agent, Game, State, View
from oware_env._support.checks import shown
from oware_env._support.hardware import NEVER, nanoseconds, now
from oware_env._support.jit import inline, kernel
from oware_env._support.limits import how_many_fit, require_memory
from oware_env._support.threads import NEVER_HALT, Halt, spread, stoppable
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import (
    MOST_PITS,
    Position,
    Positions,
    first_move,
    has_move,
    move_count,
    position_at,
)
from oware_env.kernels.rules import legal_moves

LIMITS = np.dtype([("simulations", np.int64), ("nanoseconds", np.int64), ("exploration", "f4")])
_CHECK_INTERVAL = 32  # Simulations between looks at the clock and the halt flag.


@kernel
def grow(
    tree: Tree, position: Position, line: Positions, limits: Any, net: Evaluator, halt: Halt
) -> int:
    """Search a live position and return the size of the tree. Every move is tried at least once."""
    limit = limits[0]
    deadline = NEVER if limit.nanoseconds == NEVER else now() + limit.nanoseconds
    size, root = plant(tree, position, net), tree[ROOT]
    for action in range(MOST_PITS):
        if has_move(root.moves, action):
            size = simulate(tree, size, action, net, limit.exploration, line)
    while root.count <= limit.simulations and proof_of(root) == UNPROVEN:
        if root.count % _CHECK_INTERVAL == 0 and (halt[0].requested or now() >= deadline):
            break
        action = most_promising(root, limit.exploration)
        size = simulate(tree, size, action, net, limit.exploration, line)
    return size


@inline
def _merit(root: Node, action: int) -> tuple[float, float]:
    """Proven wins come first and proven losses last. Between them, visits decide."""
    rank = 0 if root.proof[action] == UNPROVEN else root.proof[action]
    return float(rank), root.visits[action] + float(root.prior[action])


@kernel
def chosen_move(tree: Tree) -> int:
    """The move of most merit, unless it is expected to do worse than a proven draw."""
    root = tree[ROOT]
    best = first_move(moves_of(root))
    for action in range(MOST_PITS):
        if has_move(root.moves, action) and _merit(root, action) > _merit(root, best):
            best = action
    for action in range(MOST_PITS):
        if root.proof[action] == DRAW and root.mean[best] < DRAW:
            best = action
    return best


@kernel
def search_each(
    tree: Tree,
    positions: Positions,
    line: Positions,
    limits: Any,
    net: Evaluator,
    halt: Halt,
    actions: Numbers,
) -> None:
    """Choose in each position. With a `line` that is not empty, there is only one."""
    for index in range(len(positions)):
        position = position_at(positions, index)
        moves = legal_moves(position, net.rules)
        actions[index] = first_move(moves)
        if move_count(moves) > 1:
            grow(tree, position, line, limits, net, halt)
            actions[index] = chosen_move(tree)


@kernel
def deepest(tree: Tree, depths: Numbers) -> int:
    """The longest line that the tree holds, in moves. A node always comes after its parent."""
    longest = depths[ROOT] = 0
    for index in range(1, len(tree)):
        depths[index] = depths[tree[index].parent] + 1
        longest = max(longest, depths[index])
    return max(longest, 1)


# The agent, and the reading of its name


MOST_SIMULATIONS = 4_000_000  # A tree of this size takes about 600 MB.
_MOST_SIMULATIONS_A_MILLISECOND = 4000
_EXPLORATION = 1.5
_NEARLY_SURE = 0.999


class Searcher(SearchAgent):
    """Searches with a network's priors and values, and plays the move that it visited most."""

    compiled = heeds_history = True

    def __init__(
        self, network: Network, budget: Budget, name: str, seed: int | None = None
    ) -> None:
        super().__init__(network.game, name, seed)
        self.network, self.budget = network, budget
        require_memory(f"the tree of {name}", (budget.nodes or 0) * NODE.itemsize)
        self.clocked = budget.milliseconds is not None
        self._limits = _limits(budget.nodes, budget.milliseconds)
        self.seconds_a_move: float = (budget.milliseconds or 0) / 1000
        self.seconds_a_move += (budget.nodes or 0) * network.seconds_a_position

    def analyse(self, state: State, history: GameSoFar = None) -> Analysis:
        """Each move's expected result for the mover, which is +1 or -1 only when proven.

        `nodes` counts simulations. `act` trusts the move that was searched most, which now and
        then is not the one of highest value. `history` is as for `act`.
        """
        position, line = live(self, state).packed, line_to(self, state, history)
        work = functools.partial(self._grown, position, line, self._limits)
        tree = stoppable(work, self.seconds_a_move)
        root = tree[ROOT]
        estimates = root["mean"].clip(-_NEARLY_SURE, _NEARLY_SURE)
        values = np.where(root["proof"] == UNPROVEN, estimates, root["proof"])
        listed = {action: float(values[action]) for action in self.game.legal_moves(state)}
        opinion = self.network.opinion(live(self, state))
        return Analysis(listed, _simulations(tree), _depth(tree), *opinion)

    def fingerprint(self) -> str:
        return self.network.digest()

    def choose(self, view: View) -> Numbers:
        positions, actions = view.states.packed, np.empty(len(view), np.int64)

        def work(part: slice, halt: Halt) -> None:
            tree, net = _new_tree(self._limits), self.network.evaluator()
            pieces = [(part, NO_LINE)]
            if view.history is not None:
                pieces = [(slice(n, n + 1), line_in(view, n)) for n in range(len(view))[part]]
            for rows, line in pieces:
                search_each(tree, positions[rows], line, self._limits, net, halt, actions[rows])

        tree_bytes = int(self._limits[0]["simulations"]) * NODE.itemsize
        spread(work, len(positions), self.seconds_a_move, tree_bytes)
        return actions

    def think(
        self, state: State, budget: Budget, history: GameSoFar = None
    ) -> Iterator[SearchResult]:
        """A time gives way to the budget given, a count stays a cap, and a depth means nothing."""
        line = line_to(self, state, history)

        def search_within(limits: Any, halt: Halt) -> SearchResult:
            tree = self._grown(state.packed, line, limits, halt)
            return SearchResult(chosen_move(tree), _depth(tree), _simulations(tree))

        limits = self._limits
        if budget.infinite or budget.nodes or budget.milliseconds:
            caps = filter(None, (budget.nodes, self.budget.nodes))
            limits = _limits(min(caps, default=None), budget.milliseconds)
        yield search_within(_limits(1, None), NEVER_HALT)
        yield from even_if_halted(functools.partial(search_within, limits))

    def _grown(self, position: Position, line: Positions, limits: Any, halt: Halt) -> Tree:
        tree = _new_tree(limits)
        return tree[: grow(tree, position, line, limits, self.network.evaluator(), halt)]


def _limits(simulations: int | None, milliseconds: int | None) -> Any:
    most = MOST_SIMULATIONS
    if milliseconds:
        most = min(most, milliseconds * _MOST_SIMULATIONS_A_MILLISECOND)
    most = min(most, simulations) if simulations else how_many_fit(most, NODE.itemsize)
    return np.array([(most, nanoseconds(milliseconds), _EXPLORATION)], LIMITS)


def _new_tree(limits: Any) -> Tree:
    return np.empty(1 + max(MOST_PITS, limits[0]["simulations"]), NODE)


def _simulations(tree: Tree) -> int:
    return int(tree[ROOT]["visits"].sum())


def _depth(tree: Tree) -> int:
    return deepest(tree, np.empty(len(tree), np.int64))


def from_name(argument: str | None, game: Game, seed: int | None, any_rules: bool = False) -> Agent:
    budget, path = split_budget("zero", argument, ("ms", "nodes", ""), MOST_SIMULATIONS)
    if path is None:
        network = shipped_network("zero", game, any_rules)
    else:
        network = _own_zero(path, game, any_rules)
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
