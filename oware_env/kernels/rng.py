"""Random numbers for kernels.

Each game owns a *stream*, one word of SplitMix64 state, and draws *noise*, one random word, for
each choice. An agent's move is a function of the position and its noise alone, which is why
results do not depend on batch sizes or thread counts.
"""

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import inline, kernel, kernel_with
from oware_env.kernels.bits import move_count, nth_move
from oware_env.kernels.hashing import below, scramble

Words = NDArray[np.int64]

_STRIDE = 0x9E37_79B9_7F4A_7C15 - 2**64


@inline
def draw(streams: Words, index: int) -> int:
    """Advance one stream and return its noise."""
    streams[index] += _STRIDE
    return scramble(streams[index])


@inline
def next_noise(noise: int) -> int:
    """Another random word from a first, such as one of `view.noise`."""
    return scramble(noise + _STRIDE)


@inline
def any_move(moves: int, noise: int) -> int:
    """A uniform choice from a move set that is not empty."""
    return nth_move(moves, below(noise, move_count(moves)))


@kernel_with(nogil=False)  # Releasing the GIL would take longer than the draw.
def draw_one(streams: Words, index: int) -> int:
    return draw(streams, index)


@kernel
def draw_many(stream: Words, noise: Words) -> None:
    """Fill `noise` from a single stream."""
    for index in range(len(noise)):
        noise[index] = draw(stream, 0)


@kernel
def _draw_each(streams: Words, noise: Words) -> None:
    for index in range(len(streams)):
        noise[index] = draw(streams, index)


def draw_each(streams: Words) -> Words:
    """Advance every stream and return their noise."""
    noise = np.empty_like(streams)
    _draw_each(streams, noise)
    return noise


def new_streams(seed: int | None, count: int) -> Words:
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
