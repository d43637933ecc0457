"""Proving a board's gain by null-window search, from the board down to the endgame table.

Importing this module compiles it, so that waits until a `Solver` is made.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, int64, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from oware_agents._solver.retrograde import CHECKPOINT, NO_GAIN, Gains, seeds_on, without_stores
from oware_env._support.hardware import aligned_zeros, data_of
from oware_env._support.jit import inline, kernel, kernel_with
from oware_env._support.threads import HALT, Halt
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import (
    EMPTY_RANKING,
    MOST_PITS,
    MOST_SEEDS,
    NO_MOVES,
    POSITION_TYPE,
    TOP_PRIORITY,
    Position,
    Positions,
    has_move,
    is_over,
    move_count,
    occupied_pits,
    other_side,
    own_side,
    position_at,
    quiet_of,
    ranked,
    row_total,
    seeds_in,
    take_best,
    take_first,
    turn_of,
    with_move,
)
from oware_env.kernels.numbering import number_of
from oware_env.kernels.options import quiet_limit
from oware_env.kernels.rules import legal_moves, margin, margin_for, play

# Two things that a memory-bound search needs and Numba does not offer. Without `prefetch`,
# solving Awari or Kalah takes 1.5 times as long. `stack_array` gives each level of the search its
# own scratch space, since kernels cannot allocate.


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start fetching `array[index]` into the processor's cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = data_of(context, builder, signature.args[0], arguments[0])
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, for_reading, keep_close, is_data])

    return types.void(array, index), generate


def stack_array(dtype: np.dtype, length: int) -> Any:
    """A function for kernels, whose new array lasts until the kernel that called it returns."""
    kind = types.Array(from_dtype(dtype), 1, "C")

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        words = cgutils.alloca_once(builder, ir.IntType(64), math.ceil(length * dtype.itemsize / 8))
        array, size = context.make_array(kind)(context, builder), cgutils.intp_t(dtype.itemsize)
        data = builder.bitcast(words, array.data.type)
        shape = [cgutils.intp_t(length)]
        context.populate_array(
            array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    @intrinsic
    def allocate(_typing: Any) -> Any:
        return kind(), generate

    return allocate


# A proof is one word, so that threads can share it without locks. The word 0 knows nothing.


@inline
def make_proof(tag: int, lower: int, upper: int, best: int, effort: int) -> int:
    """`tag` is under 2**31, `best` is an action or -1, and `effort` is under 256."""
    bounds = (MOST_SEEDS + lower) | ((MOST_SEEDS - upper) << 8)
    return (tag << 32) | (effort << 24) | ((best + 1) << 16) | bounds


@inline
def proof_tag(proof: int) -> int:
    return proof >> 32


@inline
def proof_bounds(proof: int) -> tuple[int, int]:
    return (proof & 0xFF) - MOST_SEEDS, MOST_SEEDS - ((proof >> 8) & 0xFF)


@inline
def proof_move(proof: int) -> int:
    return ((proof >> 16) & 0xFF) - 1


@inline
def proof_effort(proof: int) -> int:
    return (proof >> 24) & 0xFF


# The transposition table, which all threads share. A key's bucket and tag together are the whole
# key, so no collision can give a wrong bound, and a race between threads can only lose a proof.


# What one thread's search needs to know, and its counters.
SEARCH = np.dtype(
    [(name, np.int64) for name in ("rules", "table_seeds", "columns", "nodes", "last_node")]
)
Search = Any
Proofs = NDArray[np.int64]

NO_PROOF = 0
NO_MOVE = -1
_WAYS = 4
_BUCKETS = 4_194_301  # A prime, so that keys spread evenly. 134 MB, of which only what is used.


def new_search(rules: int, table_seeds: int, columns: int) -> Search:
    return np.array([(rules, table_seeds, columns, 0, 0)], SEARCH)


def new_proofs() -> Proofs:
    return aligned_zeros(_BUCKETS * _WAYS, np.int64)


def keys_at(proofs: Proofs, places: NDArray[np.int64]) -> NDArray[np.int64]:
    return proof_tag(proofs[places]) * _BUCKETS + places // _WAYS  # type: ignore[arg-type]


@inline
def _bucket_and_tag(key: int) -> tuple[int, int]:
    tag = np.int64(np.uint64(key) // np.uint64(_BUCKETS))
    return (key - tag * _BUCKETS) * _WAYS, tag  # type: ignore[return-value]


@inline
def _prefetch_proof(proofs: Proofs, key: int) -> None:
    prefetch(proofs, _bucket_and_tag(key)[0])


@inline
def _probe(proofs: Proofs, key: int) -> int:
    bucket, tag = _bucket_and_tag(key)
    for way in range(_WAYS):
        proof = proofs[np.uint64(bucket + way)]
        if proof_tag(proof) == tag:
            return proof
    return NO_PROOF


@inline
def _store(proofs: Proofs, key: int, lower: int, upper: int, best: int, effort: int) -> None:
    """Add to the key's proof, or else replace the one in its bucket that took the least effort."""
    bucket, tag = _bucket_and_tag(key)
    place = np.uint64(bucket)
    for way in range(_WAYS):
        proof = proofs[np.uint64(bucket + way)]
        if proof_tag(proof) == tag:
            place = np.uint64(bucket + way)
            known_lower, known_upper = proof_bounds(proof)
            lower, upper = max(lower, known_lower), min(upper, known_upper)
            best = proof_move(proof) if best == NO_MOVE else best
            effort = max(effort, proof_effort(proof))
            break
        if proof_effort(proof) < proof_effort(proofs[place]):
            place = np.uint64(bucket + way)
    proofs[place] = make_proof(tag, lower, upper, best, effort)


def costliest(proofs: Proofs, count: int) -> tuple[Numbers, NDArray[np.int8]]:
    """Up to `count` proofs, in order of key, as the opening book holds them."""
    places = np.flatnonzero(proofs)
    places = places[np.argsort(proof_effort(proofs[places]), kind="stable")[-count:]]  # type: ignore[arg-type]
    keys = keys_at(proofs, places)
    order = keys.argsort()
    kept: Any = proofs[places[order]]
    facts = [*proof_bounds(kept), proof_move(kept), proof_effort(kept)]
    return keys[order], np.array(facts, np.int8)


@kernel
def store_book(proofs: Proofs, keys: Numbers, facts: NDArray[np.int8]) -> None:
    for i in range(len(keys)):
        _store(proofs, keys[i], facts[0, i], facts[1, i], facts[2, i], facts[3, i])


# Move ordering. It cannot change a value, only the time that it takes. The weights were tuned for
# the size of proofs, which is why mobility counts for so much: a player with few moves is quickly
# refuted.


POINTS_A_SEED = 8
UNBOUNDED = 10_000

_POINTS_A_MOVE = 10
_EXTRA_MOVE = 48  # Where no search shows what it brings.
_NEUTRAL_PRIORITY = 110
_SEEDS_UNSEARCHED = 5  # This close to the table, trying a move is cheaper than ranking it.
_SEEDS_A_PLY = 4
_DEEPEST = 6


@inline
def _row_score(side: int) -> int:
    at_the_back = seeds_in(side, 0) + seeds_in(side, 1)
    return _POINTS_A_MOVE * move_count(occupied_pits(side)) - row_total(side) - at_the_back


@kernel_with(int64(POSITION_TYPE, int64, int64, int64, int64), no_cpython_wrapper=True)
def _shallow_search(position: Position, depth: int, alpha: int, beta: int, rules: int) -> int:
    """A short alpha-beta search, in points, in which an extra move costs no depth."""
    lead = POINTS_A_SEED * margin(position)
    if is_over(position):
        return lead
    if depth <= 0:
        return lead + _row_score(own_side(position)) - _row_score(other_side(position))
    best, moves = -UNBOUNDED, legal_moves(position, rules)
    for action in range(MOST_PITS - 1, -1, -1):
        if has_move(moves, action) and best < beta:
            child, floor = play(position, action, rules), max(alpha, best)
            if turn_of(child) == turn_of(position):
                best = max(best, _shallow_search(child, depth, floor, beta, rules))
            else:
                best = max(best, -_shallow_search(child, depth - 1, -beta, -floor, rules))
    return best


@inline
def _move_priority(after: Position, action: int, table_seeds: int, rules: int) -> int:
    """The priority of player 0's move. The further from the table, the deeper it is searched."""
    depth = min((seeds_on(after) - table_seeds - _SEEDS_UNSEARCHED) // _SEEDS_A_PLY, _DEEPEST)
    points = _shallow_search(after, depth, -UNBOUNDED, UNBOUNDED, rules)
    if turn_of(after) == 0:
        # Of several extra moves, the one nearest the store disturbs none of the others.
        points += (POINTS_A_SEED if depth > 0 else _EXTRA_MOVE) + 6 * action
    else:
        points = 3 * action - points
    return min(_NEUTRAL_PRIORITY + points // 2, TOP_PRIORITY - 1)


# Null-window search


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
    number, quiet = number_of(position, search.rules), quiet_of(position)
    if in_table(position, search):
        return number * search.columns + quiet // CHECKPOINT
    return number * max(quiet_limit(search.rules), 1) + quiet


@inline
def stopped(search: Search, halt: Halt) -> bool:
    return halt.requested or search.nodes >= search.last_node


@inline
def _position(child: Child) -> Position:
    return child.own, child.other, child.status


@inline
def _prepare(child: Child, after: Position, search: Search, gains: Gains, proofs: Proofs) -> None:
    """Note a move, and prefetch what the tables know of it."""
    child.own, child.other, child.status = after
    child.banked, child.key = margin_for(after, 0), key_of(after, search)
    if in_table(after, search):
        prefetch(gains, child.key)
    else:
        _prefetch_proof(proofs, child.key)


@inline
def _known_bounds(child: Child, search: Search, gains: Gains, proofs: Proofs) -> tuple[int, int]:
    """The least and the most that a move can gain, as far as is known without searching."""
    after = _position(child)
    if in_table(after, search):
        lower = upper = int(gains[np.uint64(child.key)])
    else:
        proof = _probe(proofs, child.key)
        lower, upper = proof_bounds(proof)
        child.best = proof_move(proof)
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
    first_node = search.nodes
    search.nodes += 1
    children = _new_children()
    best, best_action, ranking = NO_GAIN, NO_MOVE, EMPTY_RANKING

    # First what the seeds alone decide: nobody can gain more than is left on the board.
    moves, undecided = legal_moves(position, search.rules), NO_MOVES
    while moves != NO_MOVES:
        action, moves = take_first(moves)
        after = play(position, action, search.rules)
        banked = margin_for(after, 0)
        left = 0 if is_over(after) else seeds_on(after)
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
            priority = _move_priority(after, action, search.table_seeds, search.rules)
            ranking = ranked(ranking, action, TOP_PRIORITY if action == hint else priority)

    while ranking != EMPTY_RANKING and best < target:
        action, ranking = take_best(ranking)
        child = children[action]
        again = turn_of(_position(child)) == 0
        needed = target - child.banked
        board = without_stores(_position(child))
        goal = needed if again else 1 - needed
        later = prove(board, goal, child.best, search, gains, proofs, halt)
        if stopped(search, halt):
            return best
        best = max(best, child.banked + (later if again else -later))
        best_action = action

    key, effort = key_of(position, search), _effort(search.nodes - first_node)
    if best >= target:
        _store(proofs, key, best, MOST_SEEDS, best_action, effort)
    else:
        _store(proofs, key, -MOST_SEEDS, best, NO_MOVE, effort)
    return best


# The root: narrowing down the margins of a batch of positions


Windows = NDArray[np.int64]  # Shape (n, 2): the lowest and highest margin of interest.


@inline
def _narrow(
    position: Position, window: Windows, search: Search, gains: Gains, proofs: Proofs, halt: Halt
) -> None:
    board, lead = without_stores(position), margin(position)
    key = key_of(board, search)
    left = 0 if is_over(position) else seeds_on(position)
    lower, upper = -left, left
    if left and in_table(board, search):
        lower = upper = int(gains[key])
    while True:
        low, high = window[0], window[1]
        window[0] = min(max(lead + lower, low), high)
        window[1] = max(min(lead + upper, high), low)
        if window[0] == window[1]:
            return
        # Halving the window is quick to begin with: a proof far from the truth is a short one.
        target = (window[0] + window[1]) // 2 + 1 - lead
        proof = _probe(proofs, key)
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
def estimate_each(positions: Positions, depth: int, rules: int, seeds: NDArray[np.float64]) -> None:
    for index in range(len(positions)):
        points = _shallow_search(position_at(positions, index), depth, -UNBOUNDED, UNBOUNDED, rules)
        seeds[index] = points / POINTS_A_SEED
