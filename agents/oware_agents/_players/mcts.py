"""The agent `mcts:N`: plain UCT with random playouts.

A simulation selects a leaf, adds one node, plays at random to the end, and backs the result up.
People cite it, so its choice of moves never changes.
"""

import copy
import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from oware_agents._search import (
    Analysis,
    Budget,
    GameSoFar,
    SearchAgent,
    SearchResult,
    even_if_halted,
)
from oware_env import Agent, Game, State, View
from oware_env._support.checks import typed_number
from oware_env._support.jit import inline, kernel
from oware_env._support.limits import require_memory
from oware_env._support.threads import NEVER_HALT, Halt, spread, stoppable
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import (
    MOST_PITS,
    NO_MOVES,
    Position,
    Positions,
    first_move,
    is_over,
    move_count,
    position_at,
    take_first,
    turn_of,
    with_move,
    without_move,
)
from oware_env.kernels.rng import RandomBits, any_move, draw
from oware_env.kernels.rules import is_decided, legal_moves, play, result_for

EXPLORATION = math.sqrt(2)
LONGEST_PLAYOUT = 1000  # Only Oware with no quiet limit can last so long; the stores then decide.
ROOT = 0
NODE = np.dtype(
    [
        ("children", np.int32, (MOST_PITS,)),
        ("parent", np.int32),
        ("visits", np.int32),
        ("total", np.int32),  # The sum of results for `player`, who moved here.
        ("player", np.int8),
        ("tried", np.int8),
        ("untried", np.int8),
    ],
    align=True,
)
Tree = Any


@inline
def _add_node(tree: Tree, index: int, parent: int, player: int, moves: int) -> None:
    node = tree[index]
    node.parent, node.player, node.visits, node.total = parent, player, 0, 0
    node.tried, node.untried = NO_MOVES, moves


@inline
def _select(tree: Tree, index: int) -> int:
    """The action of highest upper confidence bound."""
    node, best, best_action = tree[index], -math.inf, 0
    moves: Any = np.int64(node.tried)
    exploration = EXPLORATION**2 * math.log(node.visits)
    while moves != NO_MOVES:
        action, moves = take_first(moves)
        child = tree[node.children[action]]
        bound = (child.total + math.sqrt(exploration * child.visits)) / child.visits
        if bound > best:
            best, best_action = bound, action
    return best_action


@inline
def _playout(position: Position, rules: int, stream: RandomBits) -> int:
    """Player 0's result after random moves. A store with most of the seeds has already won."""
    for _ in range(LONGEST_PLAYOUT):
        if is_decided(position, rules):
            break
        position = play(position, any_move(legal_moves(position, rules), draw(stream, 0)), rules)
    return result_for(position, 0)


@inline
def _back_up(tree: Tree, index: int, result: int) -> None:
    while index >= ROOT:
        node = tree[index]
        node.visits += 1
        node.total += result if node.player == 0 else -result
        index = node.parent


@inline
def _simulate(tree: Tree, size: int, position: Position, rules: int, stream: RandomBits) -> int:
    """One simulation from the root, which returns the tree's new size."""
    index = ROOT
    while tree[index].untried == NO_MOVES and not is_over(position):
        action = _select(tree, index)
        position, index = play(position, action, rules), tree[index].children[action]
    if not is_over(position):
        node, player = tree[index], turn_of(position)
        action = any_move(node.untried, draw(stream, 0))
        node.tried, node.untried = with_move(node.tried, action), without_move(node.untried, action)
        node.children[action] = size
        position = play(position, action, rules)
        _add_node(tree, size, index, player, legal_moves(position, rules))
        index, size = size, size + 1
    _back_up(tree, index, _playout(position, rules, stream))
    return size


@inline
def _most_visited(tree: Tree) -> int:
    """The set of the root's most visited moves, and of those, the ones that did best."""
    moves, best, best_moves = tree[ROOT].tried, (0, 0), NO_MOVES
    while moves != NO_MOVES:
        action, moves = take_first(moves)
        child = tree[tree[ROOT].children[action]]
        record: Any = (np.int64(child.visits), np.int64(child.total))
        if record > best:
            best, best_moves = record, NO_MOVES
        if record == best:
            best_moves = with_move(best_moves, action)
    return best_moves


@kernel
def grow(
    tree: Tree, simulations: int, position: Position, rules: int, stream: RandomBits, halt: Halt
) -> tuple[int, int]:
    """Search afresh, with at least one simulation, and return the move and the tree's size."""
    _add_node(tree, ROOT, ROOT - 1, 0, legal_moves(position, rules))
    size = 1
    for _ in range(simulations):
        size = _simulate(tree, size, position, rules, stream)
        if halt[0].requested:
            break
    return any_move(_most_visited(tree), draw(stream, 0)), size


@kernel
def choose_each(
    tree: Tree,
    simulations: int,
    positions: Positions,
    rules: int,
    streams: RandomBits,
    halt: Halt,
    actions: Numbers,
) -> None:
    for index in range(len(positions)):
        position, stream = position_at(positions, index), streams[index : index + 1]
        moves = legal_moves(position, rules)
        if move_count(moves) == 1:
            actions[index] = first_move(moves)
        else:
            actions[index], _ = grow(tree, simulations, position, rules, stream, halt)


@kernel
def deepest(tree: Tree) -> int:
    """The most moves from the root to any node. It overwrites `total`, so call it last."""
    tree[ROOT].total, most = 0, 0
    for index in range(1, len(tree)):
        tree[index].total = tree[tree[index].parent].total + 1
        most = max(most, tree[index].total)
    return most


# The agent


MOST_SIMULATIONS = 10_000_000  # A tree of this size takes 400 MB.
_SECONDS_A_SIMULATION = 2e-6


class Mcts(SearchAgent):
    """Runs `simulations` random games a move, and plays the move that it tried most."""

    compiled = True

    def __init__(self, game: Game, simulations: int, seed: int | None = None) -> None:
        super().__init__(game, f"mcts:{simulations}", seed)
        self._simulations = simulations
        self.seconds_a_move: float = simulations * _SECONDS_A_SIMULATION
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

        spread(work, len(positions), self.seconds_a_move, simulations * NODE.itemsize)
        return actions

    def think(
        self, state: State, budget: Budget, history: GameSoFar = None
    ) -> Iterator[SearchResult]:
        """A budget can cut a search short. It cannot make it longer than N."""
        noise, rules = self.view([state]).noise, self.game.rules

        def search_for(simulations: int, halt: Halt) -> SearchResult:
            tree = _new_tree(simulations)
            action, _ = grow(tree, simulations, state.packed, rules, noise.copy(), halt)
            return SearchResult(action, nodes=int(tree["visits"][ROOT]))

        simulations = min(self._simulations, budget.nodes or MOST_SIMULATIONS)
        yield search_for(min(simulations, MOST_PITS), NEVER_HALT)
        yield from even_if_halted(functools.partial(search_for, simulations))


def _new_tree(simulations: int) -> Tree:
    return np.empty(simulations + 1, NODE)


def from_name(argument: str | None, game: Game, seed: int | None) -> Agent:
    return Mcts(game, typed_number("the N of mcts:N", argument, 1, MOST_SIMULATIONS), seed)
