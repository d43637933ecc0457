"""How well `engine:Nms` keeps its time, as the caller of `act` sees it, over whole games.

python scripts/benchmarks/engine_clock.py 10 100
"""

import argparse
import time

import numpy as np

from oware_agents import make_agent
from oware_env import Oware


def _times(milliseconds: int, seconds: float) -> np.ndarray:
    """Each move's milliseconds on the wall clock, and of this process's own processor time."""
    game = Oware()
    engine, other = make_agent(f"engine:{milliseconds}ms", game), make_agent("minimax:6", game, 0)
    state, times, end = game.initial_state(), [], time.monotonic() + seconds
    while time.monotonic() < end:
        started = np.array([time.perf_counter(), time.process_time()])
        action = (other if state.turn else engine).act(state)
        if state.turn == 0:
            times.append(1000 * ([time.perf_counter(), time.process_time()] - started))
        state = game.play(state, action)
        state = game.initial_state() if state.over else state
    return np.array(times).T


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("budgets", metavar="MILLISECONDS", type=int, nargs="*", default=[10, 100])
    parser.add_argument("--seconds", type=float, default=8, help="to play for at each budget")
    arguments = parser.parse_args()
    print("| Budget | Moves | Longest | Most CPU time | Over by 10% and 2 ms |")
    print("| --- | --- | --- | --- | --- |")
    for budget in arguments.budgets:
        times, worked = _times(budget, arguments.seconds)
        late = np.sum(times > budget + max(budget / 10, 2))
        figures = f"{times.max():.2f} ms | {worked.max():.2f} ms | {late}"
        print(f"| {budget} ms | {len(times)} | {figures} |")


if __name__ == "__main__":
    main()
