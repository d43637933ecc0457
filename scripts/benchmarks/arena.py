"""The arena's speed and memory, beside the same games played one at a time through `act`.

python scripts/benchmarks/arena.py [speed] [memory]
"""

import resource
import sys
import time

from oware_agents import make_agent
from oware_agents.arena import evaluate
from oware_env import Oware


def one_at_a_time(games: int) -> float:
    game, started = Oware(), time.perf_counter()
    agents = make_agent("minimax:4", game, seed=0), make_agent("minimax:3", game, seed=1)
    for index in range(games):
        state = game.initial_state()
        while not state.over:
            state = game.play(state, agents[(state.turn + index) % 2].act(state))
    return (time.perf_counter() - started) / games


def speed() -> None:
    evaluate("minimax:4", "oware", "minimax:3", games=100)
    one_at_a_time(1)
    plain = one_at_a_time(200)
    for threads in 1, None:
        started = time.perf_counter()
        (result,) = evaluate(
            "minimax:4", "oware", "minimax:3", games=10_000, opening_moves=0, threads=threads
        ).results
        seconds = time.perf_counter() - started
        print(
            f"10,000 games of depth 4 against depth 3, threads={threads}: {seconds:.2f} s, "
            f"{plain * 10_000 / seconds:.0f}x one at a time, score {result.score:.3f}"
        )


def memory() -> None:
    for games in 20_000, 1_000_000:
        started = time.perf_counter()
        evaluate("easy", "oware", "random", games=games)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts in KiB.
        seconds = time.perf_counter() - started
        print(f"{games:,} games of easy against random: {seconds:.1f} s, peak {peak:.0f} MiB")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "memory"]:
        {"speed": speed, "memory": memory}[part]()
