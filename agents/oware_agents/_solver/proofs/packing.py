"""What is proven of a board, in one word, so that threads can share it without locks.

The word 0 knows nothing.
"""

from oware_env._support.jit import inline
from oware_env.kernels.bits import MOST_SEEDS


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
