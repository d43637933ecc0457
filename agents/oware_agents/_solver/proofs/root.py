"""The top of the search: narrowing down the margins of a batch of positions."""

import numpy as np
from numpy.typing import NDArray

from oware_agents._solver.boards import Gains, seeds_on, without_stores
from oware_agents._solver.proofs.memory import Proofs, Search, recall
from oware_agents._solver.proofs.ordering import POINTS_A_SEED, UNBOUNDED, glance
from oware_agents._solver.proofs.packing import proof_bounds, proof_move
from oware_agents._solver.proofs.search import in_table, key_of, prove, stopped
from oware_env._support.jit import inline, kernel
from oware_env._support.threads import Halt
from oware_env.kernels.bits import Position, Positions, is_over, position_at
from oware_env.kernels.rules import margin

Windows = NDArray[np.int64]  # Shape (n, 2): the lowest and highest margin of interest.


@inline
def _narrow(
    position: Position, window: Windows, search: Search, gains: Gains, proofs: Proofs, halt: Halt
) -> None:
    board, lead = without_stores(position), margin(position)
    key, left = key_of(board, search), 0 if is_over(position) else seeds_on(position)
    lower, upper = -left, left
    if left and in_table(board, search):
        lower = upper = int(gains[key])
    while True:
        low, high = window[0], window[1]
        window[0], window[1] = min(max(lead + lower, low), high), max(min(lead + upper, high), low)
        if window[0] == window[1]:
            return
        # Halving the window is quick to begin with: a proof far from the truth is a short one.
        target, proof = (window[0] + window[1]) // 2 + 1 - lead, recall(proofs, key)
        lower, upper = proof_bounds(proof)
        if lower < target <= upper:
            bound = prove(board, target, proof_move(proof), search, gains, proofs, halt)
            if stopped(search, halt):
                return
            lower, upper = (bound, upper) if bound >= target else (lower, bound)


@kernel
def narrow_each(
    positions: Positions,
    windows: Windows,
    nodes_each: int,
    search: Search,
    gains: Gains,
    proofs: Proofs,
    halt: Halt,
) -> None:
    """Close each window on the mover's final margin, or on the end that is nearest to it.

    A window that needs more than `nodes_each` nodes is left open, as narrow as it got.
    """
    for index in range(len(positions)):
        search[0].last_node = search[0].nodes + nodes_each
        _narrow(position_at(positions, index), windows[index], search[0], gains, proofs, halt[0])


@kernel
def glance_each(positions: Positions, depth: int, rules: int, seeds: NDArray[np.float64]) -> None:
    for index in range(len(positions)):
        points = glance(position_at(positions, index), depth, -UNBOUNDED, UNBOUNDED, rules)
        seeds[index] = points / POINTS_A_SEED
