"""The search that plays: simulations until a budget is spent or the result is proven."""

from typing import Any

import numpy as np

from oware_agents._networks.forward import Evaluator
from oware_agents._networks.tree import (
    DRAW,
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
from oware_agents._search.clock import NEVER, now
from oware_env._support.jit import inline, kernel
from oware_env._support.threads import Halt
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
_BETWEEN_LOOKS = 32  # Simulations between looks at the clock and the halt flag.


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
        if root.count % _BETWEEN_LOOKS == 0 and (halt[0].requested or now() >= deadline):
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
