"""Scrambling words, and turning an evenly spread one into a number in a range."""

from typing import Any

import numpy as np

from oware_env._support.jit import inline


@inline
def scramble(word: int) -> int:
    """SplitMix64's output function: each input bit moves every output bit. Compiled code only."""
    x: Any = np.uint64(word)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58_476D_1CE4_E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D0_49BB_1331_11EB)
    return np.int64(x ^ (x >> np.uint64(31)))  # type: ignore[return-value]


@inline
def hash_sides(own: int, other: int) -> int:
    return scramble(own * 0x2545_F491_4F6C_DD1D + scramble(other))


@inline
def below(word: int, limit: int) -> int:
    """Map an evenly spread word to 0..limit-1, for a limit under 2**31."""
    return (((word >> 32) & 0xFFFF_FFFF) * limit) >> 32


@inline
def fraction(word: int) -> float:
    """Map an evenly spread word to [0, 1)."""
    return ((word >> 11) & 0x1F_FFFF_FFFF_FFFF) / 2.0**53
