"""How the vector environment's cost and memory grow with its size, and how soon it starts."""

import os
import resource
import subprocess
import sys
import tempfile
import time

from environments import rate, vector_steps

FIRST_STEP = """
import gymnasium
env = gymnasium.make("oware_env:oware_env/Oware-v0")
env.reset(seed=0)
env.step(0), env.step(env.unwrapped.action_masks().argmax())
"""


def start_up() -> None:
    with tempfile.TemporaryDirectory() as empty:
        for cache in "cold", "warm":
            began = time.perf_counter()
            environment = os.environ | {"NUMBA_CACHE_DIR": empty}
            subprocess.run([sys.executable, "-c", FIRST_STEP], env=environment, check=True)
            print(f"First step, {cache} cache: {time.perf_counter() - began:.1f} s")


def main() -> None:
    for count in 4096, 65_536, 1_000_000:
        steps = vector_steps(count, opponent="random", encoding="counts")
        cost = 1e9 / max(rate(steps) for _ in range(3))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{count:>9,} environments: {cost:4.0f} ns a step, peak memory {peak:4.0f} MB")
    start_up()


if __name__ == "__main__":
    main()
