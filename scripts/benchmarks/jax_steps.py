"""Random play under jit, beside pgx's Connect Four. It needs `pip install pgx`.

taskset -c 0 python scripts/benchmarks/jax_steps.py [GAMES ...]
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import pgx
from pgx.experimental import auto_reset

from oware_env.jax import make

ROUNDS = 3


def random_play(init: Any, step: Any, games: int) -> Callable[[], float]:
    """A function that plays on, and gives the steps a second. Every observation is read."""
    moves = max(8, (2**18 if jax.default_backend() == "cpu" else 2**26) // games)

    def move(state: Any, key: Any) -> tuple[Any, Any]:
        mask = state.legal_action_mask
        picks = jax.random.uniform(key, (games, 1)) * mask.sum(1, keepdims=True)
        after = step(state, (mask.cumsum(1) <= picks).sum(1), key)
        return after, state.observation.sum(dtype=jnp.float32)

    run = jax.jit(lambda state, key: jax.lax.scan(move, state, jax.random.split(key, moves)))
    state = jax.jit(jax.vmap(init))(jax.random.split(jax.random.PRNGKey(0), games))

    def timed() -> float:
        nonlocal state
        began = time.perf_counter()
        state, _ = jax.block_until_ready(run(state, jax.random.PRNGKey(time.time_ns() % 2**31)))
        return games * moves / (time.perf_counter() - began)

    timed()
    return timed


def ours(game: str, games: int, **options: Any) -> Callable[[], float]:
    env = make(game, encoding="counts", auto_reset=True, **options)
    return random_play(env.init, jax.vmap(env.step, (0, 0, None)), games)


def connect_four(games: int) -> Callable[[], float]:
    env = pgx.make("connect_four")
    # One key for all, which spares it a split for each game: its start draws nothing that matters.
    return random_play(env.init, jax.vmap(auto_reset(env.step, env.init), (0, 0, None)), games)


def main(sizes: list[int]) -> None:
    print(jax.devices()[0].device_kind, "with JAX", jax.__version__)
    env, began = make("oware"), time.perf_counter()
    jax.jit(env.step).lower(jax.eval_shape(env.init, jax.random.key(0)), 0).compile()
    print(f"first compile of step: {time.perf_counter() - began:.1f} s")
    for games in sizes:
        runs = {"connect four": connect_four(games), "oware": ours("oware", games)}
        if games == sizes[0]:
            runs |= {game: ours(game, games) for game in ("awari", "kalah")}
            runs["against minimax:2"] = ours("oware", games, opponent="minimax:2")
            runs["the same by callback"] = ours(
                "oware", games, opponent="minimax:2", in_graph=False
            )
        rounds = [{name: run() for name, run in runs.items()} for _ in range(ROUNDS)]
        for name in runs:
            rate = statistics.median(each[name] for each in rounds)
            ratio = statistics.median(each[name] / each["connect four"] for each in rounds)
            print(
                f"{games:>9,} games  {name:<22}{rate / 1e6:9.2f}M steps/s {ratio:6.2f}x", flush=True
            )


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [4096, 65_536, 1_000_000])
