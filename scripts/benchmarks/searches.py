"""The cost of a move at each minimax depth, how soon Ctrl-C stops one, and the networks' speed."""

import signal
import subprocess
import sys
import time
from typing import Any

from oware_agents import make_agent
from oware_env import Batch, make_game

DEPTHS = 6, 10, 14, 18, 22, 25
INTERRUPTED = """
import signal
from oware_agents import make_agent
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
shallow, deep = (make_agent(f"minimax:{depth}", "oware") for depth in (12, 25))
shallow.act(shallow.game.initial_state())
print(flush=True)
deep.act(deep.game.initial_state())
"""


def first_moves() -> None:
    for game in map(make_game, ("oware", "awari", "kalah")):
        make_agent("minimax:12", game).act(game.initial_state())  # Loads the kernels.
        times = []
        for depth in DEPTHS:
            agent, began = make_agent(f"minimax:{depth}", game), time.perf_counter()
            agent.act(game.initial_state())
            times.append(f"depth {depth} {time.perf_counter() - began:.2g} s")
        print(f"{game}: {', '.join(times)}")


def interruption() -> None:
    command = [sys.executable, "-c", INTERRUPTED]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout
        child.stdout.readline()
        time.sleep(2)
        began = time.perf_counter()
        child.send_signal(signal.SIGINT)
    print(f"Ctrl-C ends a process at depth 25 in {time.perf_counter() - began:.2f} s")


def networks() -> None:
    batch = Batch("oware", 100_000, opening_moves=20, encoding="counts")
    batch.reset(seed=0)
    for name in "ppo", "zero":
        agent = make_agent(name, "oware")
        agent.act(agent.game.initial_state())
        began = time.perf_counter()
        moves = len(agent.act_batch(batch, threads=1))
        print(f"{name}: {moves / (time.perf_counter() - began):,.0f} moves/s on one thread")
    searcher: Any = make_agent("zero:100ms", "oware")
    counts = [searcher.analyse(state).nodes for state in batch.positions[:21]]
    print(f"zero:100ms: a median of {10 * sorted(counts)[10]:,} simulations/s")


if __name__ == "__main__":
    first_moves()
    interruption()
    networks()
