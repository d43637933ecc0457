"""Plain UCT: select, add one node, play at random to the end, and back the result up."""

import math
from typing import Any

import numpy as np

from oware_env._support.jit import inline, kernel
from oware_env._support.threads import Halt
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
from oware_env.kernels.chance import Words, any_move, draw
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
def _most_promising(tree: Tree, index: int) -> int:
    """The action of highest upper confidence bound."""
    node, best, best_action = tree[index], -math.inf, 0
    moves: Any = np.int64(node.tried)
    doubt = EXPLORATION**2 * math.log(node.visits)
    while moves != NO_MOVES:
        action, moves = take_first(moves)
        child = tree[node.children[action]]
        bound = (child.total + math.sqrt(doubt * child.visits)) / child.visits
        if bound > best:
            best, best_action = bound, action
    return best_action


@inline
def _playout(position: Position, rules: int, stream: Words) -> int:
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
def _simulate(tree: Tree, size: int, position: Position, rules: int, stream: Words) -> int:
    """One simulation from the root, which returns the tree's new size."""
    index = ROOT
    while tree[index].untried == NO_MOVES and not is_over(position):
        action = _most_promising(tree, index)
        position, index = play(position, action, rules), tree[index].children[action]
    if not is_over(position):
        node, player = tree[index], turn_of(position)
        action = any_move(node.untried, draw(stream, 0))
        node.tried, node.untried = with_move(node.tried, action), without_move(node.untried, action)
        node.children[action], position = size, play(position, action, rules)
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
    tree: Tree, simulations: int, position: Position, rules: int, stream: Words, halt: Halt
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
    streams: Words,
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
