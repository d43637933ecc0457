"""Null-window search down to the endgame table. Importing this module compiles it."""

from typing import Any

import numpy as np
from numba import from_dtype, int64, types
from numba.cpython.unsafe.numbers import leading_zeros

from oware_agents._solver.boards import CHECKPOINT, NO_GAIN, Gains, seeds_on, without_stores
from oware_agents._solver.proofs.machine import prefetch, stack_array
from oware_agents._solver.proofs.memory import (
    NO_MOVE,
    SEARCH,
    Proofs,
    Search,
    expect,
    recall,
    remember,
)
from oware_agents._solver.proofs.ordering import promise
from oware_agents._solver.proofs.packing import proof_bounds, proof_move
from oware_env._support.jit import inline, kernel_with
from oware_env._support.threads import HALT, Halt
from oware_env.kernels.bits import (
    EMPTY_RANKING,
    MOST_PITS,
    MOST_SEEDS,
    NO_MOVES,
    POSITION_TYPE,
    TOP_PRIORITY,
    Position,
    is_over,
    quiet_of,
    ranked,
    take_best,
    take_first,
    turn_of,
    with_move,
)
from oware_env.kernels.numbering import number_of
from oware_env.kernels.options import quiet_limit
from oware_env.kernels.rules import legal_moves, margin_for, play

# A move under study: the position it leads to, what it banks at once, and where to look it up.
_CHILD = np.dtype(
    [(name, np.int64) for name in ("own", "other", "status", "banked", "key", "best")]
)
_new_children = stack_array(_CHILD, MOST_PITS)
Child = Any

_SIGNATURE = int64(
    POSITION_TYPE,
    int64,
    int64,
    from_dtype(SEARCH),
    types.Array(types.int8, 1, "C", readonly=True),
    int64[::1],
    from_dtype(HALT),
)


@inline
def in_table(position: Position, search: Search) -> bool:
    return seeds_on(position) <= search.table_seeds and quiet_of(position) % CHECKPOINT == 0


@inline
def key_of(position: Position, search: Search) -> int:
    """The position's place in the endgame table if it is there, and else its key among proofs."""
    if in_table(position, search):
        return number_of(position, search.rules) * search.columns + quiet_of(position) // CHECKPOINT
    return number_of(position, search.rules) * max(quiet_limit(search.rules), 1) + quiet_of(
        position
    )


@inline
def stopped(search: Search, halt: Halt) -> bool:
    return halt.requested or search.nodes >= search.last_node


@inline
def _position(child: Child) -> Position:
    return child.own, child.other, child.status


@inline
def _prepare(child: Child, after: Position, search: Search, gains: Gains, proofs: Proofs) -> None:
    """Note a move, and start fetching what is known of it: memory is slow to answer."""
    child.own, child.other, child.status = after
    child.banked, child.key = margin_for(after, 0), key_of(after, search)
    if in_table(after, search):
        prefetch(gains, child.key)
    else:
        expect(proofs, child.key)


@inline
def _known_bounds(child: Child, search: Search, gains: Gains, proofs: Proofs) -> tuple[int, int]:
    """The least and the most that a move can gain, as far as is known without searching."""
    after = _position(child)
    if in_table(after, search):
        lower = upper = int(gains[np.uint64(child.key)])
    else:
        proof = recall(proofs, child.key)
        (lower, upper), child.best = proof_bounds(proof), proof_move(proof)
    if turn_of(after) == 0:
        return child.banked + lower, child.banked + upper
    return child.banked - upper, child.banked - lower


@inline
def _effort(nodes: int) -> int:
    return 64 - leading_zeros(nodes)


@kernel_with(_SIGNATURE, no_cpython_wrapper=True)
def prove(
    position: Position,
    target: int,
    hint: int,
    search: Search,
    gains: Gains,
    proofs: Proofs,
    halt: Halt,
) -> int:
    """A lower bound on the gain if that is at least `target`, and else an upper bound below it.

    The position has no stores. Once the search has `stopped`, the answer means nothing.
    """
    first_node, search.nodes = search.nodes, search.nodes + 1
    children = _new_children()
    best, best_action, ranking = NO_GAIN, NO_MOVE, EMPTY_RANKING

    # First what the seeds alone decide: nobody can gain more than is left on the board.
    moves, undecided = legal_moves(position, search.rules), NO_MOVES
    while moves != NO_MOVES:
        action, moves = take_first(moves)
        after = play(position, action, search.rules)
        banked, left = margin_for(after, 0), 0 if is_over(after) else seeds_on(after)
        if banked - left >= target:
            return banked - left
        if banked + left < target:
            best = max(best, banked + left)
        else:
            _prepare(children[action], after, search, gains, proofs)
            undecided = with_move(undecided, action)

    # Then what the tables decide.
    while undecided != NO_MOVES:
        action, undecided = take_first(undecided)
        lower, upper = _known_bounds(children[action], search, gains, proofs)
        if lower >= target:
            return lower
        if upper < target:
            best = max(best, upper)
        else:
            after = _position(children[action])
            priority = promise(after, action, search.table_seeds, search.rules)
            ranking = ranked(ranking, action, TOP_PRIORITY if action == hint else priority)

    while ranking != EMPTY_RANKING and best < target:
        action, ranking = take_best(ranking)
        child = children[action]
        again, needed = turn_of(_position(child)) == 0, target - child.banked
        board, goal = without_stores(_position(child)), needed if again else 1 - needed
        later = prove(board, goal, child.best, search, gains, proofs, halt)
        if stopped(search, halt):
            return best
        best, best_action = max(best, child.banked + (later if again else -later)), action

    key, effort = key_of(position, search), _effort(search.nodes - first_node)
    if best >= target:
        remember(proofs, key, best, MOST_SEEDS, best_action, effort)
    else:
        remember(proofs, key, -MOST_SEEDS, best, NO_MOVE, effort)
    return best
