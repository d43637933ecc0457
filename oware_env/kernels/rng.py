"""Random numbers for kernels: hashes, streams, random moves, and IDs for episodes.

Each game owns a *stream*, the 64-bit state of a SplitMix64 generator, and draws 64 random bits
for each choice, which `View` calls `noise`. An agent's move is a function of the position and those
bits alone, which is why results do not depend on batch sizes or thread counts.
"""

import itertools
import secrets
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import inline, kernel, kernel_with
from oware_env.kernels.bits import Position, is_over, move_count, nth_move
from oware_env.kernels.rules import is_decided, legal_moves, play

# Hashing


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


# Streams


RandomBits = NDArray[np.int64]  # 64 for each game: the state of its stream, or a draw from it.

_STRIDE = 0x9E37_79B9_7F4A_7C15 - 2**64


@inline
def draw(streams: RandomBits, index: int) -> int:
    """Advance one stream and return its noise."""
    streams[index] += _STRIDE
    return scramble(streams[index])


@inline
def next_noise(noise: int) -> int:
    """Another 64 random bits from earlier ones, such as an entry of `view.noise`."""
    return scramble(noise + _STRIDE)


@inline
def any_move(moves: int, noise: int) -> int:
    """A uniform choice from a move set that is not empty."""
    return nth_move(moves, below(noise, move_count(moves)))


@kernel_with(nogil=False)  # Releasing the GIL would take longer than the draw.
def draw_one(streams: RandomBits, index: int) -> int:
    return draw(streams, index)


@kernel
def draw_many(stream: RandomBits, noise: RandomBits) -> None:
    """Fill `noise` from a single stream."""
    for index in range(len(noise)):
        noise[index] = draw(stream, 0)


@kernel
def _draw_each(streams: RandomBits, noise: RandomBits) -> None:
    for index in range(len(streams)):
        noise[index] = draw(streams, index)


def draw_each(streams: RandomBits) -> RandomBits:
    """Advance every stream and return their noise."""
    noise = np.empty_like(streams)
    _draw_each(streams, noise)
    return noise


def new_streams(seed: int | None, count: int) -> RandomBits:
    """The streams of `count` single environments, seeded `seed`, `seed + 1` and so on."""
    if seed is None:
        seed = int(np.random.default_rng().integers(2**63))
    seeds = np.uint64(seed % 2**64) + np.arange(count, dtype=np.uint64)
    return draw_each(seeds.view(np.int64))


def first_seed(batch_seed: int) -> int:
    """The seed of a batch's first game, from which its other games count up.

    It is a hash, so that batches with nearby seeds share no games.
    """
    return int(np.random.SeedSequence(batch_seed).generate_state(1, np.uint64)[0]) // 4


# Random openings


MOST_OPENING_MOVES = 100


@inline
def random_opening(
    position: Position,
    length: int,
    rules: int,
    draw: Callable[[RandomBits, int], int],
    streams: RandomBits,
    game: int,
    moves: NDArray[np.uint8] | None = None,
    undecided: bool = False,
) -> tuple[Position, int]:
    """Play `length` random moves, stopping short of one that ends the game. Gives how many.

    Environments and matches `draw` in different ways, and people cite the seeded games of both.
    The actions go into `moves`. With `undecided`, it stops short of a majority too.
    """
    for played in range(length):
        action = any_move(legal_moves(position, rules), draw(streams, game))
        after = play(position, action, rules)
        if is_decided(after, rules) if undecided else is_over(after):
            return position, played
        if moves is not None:
            moves[played] = action
        position = after
    return position, length


# IDs for episodes. They do not follow a seed: environments with one seed may share an agent.


_BLOCK, _BLOCKS = 2**28, 2**33
# From a random start, so that an environment unpickled here meets no ID that it already has.
_serial = itertools.count(secrets.randbelow(_BLOCKS))


def new_ids() -> int:
    """The first of 2**28 unused numbers under 2**61: two for each game of the largest batch."""
    return next(_serial) % _BLOCKS * _BLOCK
