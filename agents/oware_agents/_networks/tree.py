"""The search tree that self-play and the searching agents share: PUCT, with proofs.

Every value in a node is for the player to move there. A value changes sign on its way up only
where the turn changed, which it does not after an extra move.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_agents._networks.forward import Evaluator, forward
from oware_env._support.jit import inline, kernel
from oware_env.kernels.bits import MOST_PITS, Position, Positions, first_move, has_move, turn_of
from oware_env.kernels.history import can_repeat, ended_by_repetition, identity, is_among
from oware_env.kernels.options import pits_of
from oware_env.kernels.rules import is_decided, legal_moves, play, result_for, sign_between
from oware_env.kernels.scores import best_of

NODE = np.dtype(
    [
        ("prior", np.float32, MOST_PITS),
        ("mean", np.float32, MOST_PITS),  # Of the values backed up through a move, or its proof.
        ("visits", np.int32, MOST_PITS),
        ("child", np.int32, MOST_PITS),
        ("proof", np.int8, MOST_PITS),
        ("moves", np.int8),
        ("action", np.int8),  # The move that led here.
        ("parent", np.int32),
        ("sign", np.int32),  # -1 if that move passed the turn.
        ("count", np.int32),
        ("total", np.float32),
        ("position", np.int64, 3),
    ],
    align=True,
)
Node = Any
Tree = NDArray[Any]

ROOT = 0
LOSS, DRAW, WIN, UNPROVEN = -1, 0, 1, 2
_NO_CHILD = ROOT
_FIRST_VISIT_PENALTY = np.float32(0.1)


@inline
def position_of(node: Node) -> Position:
    return node.position[0], node.position[1], node.position[2]


@inline
def moves_of(node: Node) -> int:
    return np.int64(node.moves)  # type: ignore[return-value]


@kernel
def open_node(tree: Tree, index: int, position: Position, net: Evaluator) -> float:
    """Make a node of a live position, and return the network's value for its mover."""
    node, moves = tree[index], legal_moves(position, net.rules)
    forward(net, position)
    top, total = net.units[best_of(net.units, moves)], np.float32(0)
    for action in range(MOST_PITS):
        node.prior[action] = math.exp(net.units[action] - top) if has_move(moves, action) else 0
        total += node.prior[action]
    for action in range(MOST_PITS):
        node.prior[action] /= total
        node.mean[action] = node.visits[action] = 0
        node.child[action], node.proof[action] = _NO_CHILD, UNPROVEN
    node.position[0], node.position[1], node.position[2] = position
    node.moves, node.count, node.total = moves, 1, math.tanh(net.units[pits_of(net.rules)])
    return node.total


@inline
def most_promising(node: Node, exploration: np.float32) -> int:
    """The move of highest upper bound, among those that are not proven to lose."""
    reach = exploration * math.sqrt(np.float32(node.count))
    untried = node.total / np.float32(node.count) - _FIRST_VISIT_PENALTY
    best, highest = first_move(moves_of(node)), np.float32(-np.inf)
    for action in range(MOST_PITS):
        visits = node.visits[action]
        mean = node.mean[action] if visits else untried
        bound = mean + reach * node.prior[action] / np.float32(1 + visits)
        if has_move(node.moves, action) & (node.proof[action] != LOSS) & (bound > highest):
            best, highest = action, bound
    return best


@inline
def proof_of(node: Node) -> int:
    """The node's true result, once one move is proven to win or all are proven."""
    best, complete = LOSS, True
    for action in range(MOST_PITS):
        if node.proof[action] != UNPROVEN:
            best = max(best, node.proof[action])
        elif has_move(node.moves, action):
            complete = False
    return best if complete or best == WIN else UNPROVEN


@inline
def _back_up(tree: Tree, index: int, action: int, value: float, proven: bool) -> None:
    while True:
        node = tree[index]
        node.visits[action] += 1
        node.count += 1
        node.total += value
        node.mean[action] += (value - node.mean[action]) / node.visits[action]
        if proven:
            node.proof[action] = node.mean[action] = value
            proof = proof_of(node)
            proven = proof != UNPROVEN
            value = proof if proven else value
        if index == ROOT:
            return
        index, action, value = node.parent, node.action, node.sign * value


@inline
def _repeats(position: Position, tree: Tree, index: int, line: Positions) -> bool:
    """Whether a child of node `index` repeats a position on its way, in the tree or the game."""
    while index != ROOT:
        if identity(position_of(tree[index])) == identity(position):
            return True
        index = tree[index].parent
    return is_among(position, line, 0, len(line))


@kernel
def simulate(
    tree: Tree,
    size: int,
    action: int,
    net: Evaluator,
    exploration: np.float32,
    line: Positions | None = None,
) -> int:
    """Follow `action` from the root down to a leaf, and return the new size of the tree.

    A `line` of the game's positions, ending with the root, puts the repetition rule in force.
    """
    index = ROOT
    while tree[index].proof[action] == UNPROVEN and tree[index].child[action] != _NO_CHILD:
        index = tree[index].child[action]
        action = most_promising(tree[index], exploration)
    node = tree[index]
    value, proven = float(node.proof[action]), True
    if value == UNPROVEN:
        position = position_of(node)
        after = play(position, action, net.rules)
        if line is not None:  # noqa: SIM102 (Numba drops the branch only if it stands alone)
            if len(line) and can_repeat(after) and _repeats(after, tree, index, line):
                after = ended_by_repetition(after)
        proven = is_decided(after, net.rules)
        if proven:
            value = result_for(after, turn_of(position))
        else:
            leaf, node.child[action] = tree[size], size
            leaf.parent, leaf.action, leaf.sign = index, action, sign_between(position, after)
            value = leaf.sign * open_node(tree, size, after, net)
            size += 1
    _back_up(tree, index, action, value, proven)
    return size


@inline
def plant(tree: Tree, position: Position, net: Evaluator) -> int:
    """Start a tree at a live position, and return its size."""
    open_node(tree, np.int64(ROOT), position, net)  # type: ignore[arg-type]
    return 1
