"""A league's speed with eight snapshots beside one, and its memory over a thousand additions.

python scripts/benchmarks/league.py
"""

import resource
import time
from typing import Any

import gymnasium
import numpy as np
from torch import nn

from oware_agents import League

GAMES, STEPS, ROUNDS = 1024, 100, 7


def network() -> nn.Module:
    """The shape that `oware train` has by default."""
    layers = nn.Linear(208, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 6)
    return nn.Sequential(*layers)


def batch_of(snapshots: int) -> Any:
    league = League("oware", "random", self_play=1, size=snapshots)
    for _ in range(snapshots):
        league.add(network())
    envs = gymnasium.make_vec("oware_env/Oware-v0", GAMES, opponent=league, threads=1)
    envs.reset(seed=0)
    return envs


def seconds_stepping(envs: Any, steps: int) -> float:
    random, seconds = np.random.default_rng(0), 0.0
    for _ in range(steps):
        actions = (random.random((GAMES, 6)) * envs.action_masks()).argmax(1)
        started = time.process_time()
        envs.step(actions)
        seconds += time.process_time() - started
    return seconds


def main() -> None:
    batches = batch_of(1), batch_of(8)
    rounds = [[seconds_stepping(envs, STEPS) for envs in batches] for _ in range(ROUNDS)]
    one, eight = GAMES * STEPS / np.median(rounds, 0)
    print(f"one snapshot: {one:,.0f} steps/s; eight: {eight:,.0f}, which is {eight / one:.0%}")
    for added in range(1, 1001):
        batches[1].league.add(network())
        seconds_stepping(batches[1], 1)
        if added % 250 == 0:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"after {added:,} additions, peak memory is {peak:.0f} MiB")


if __name__ == "__main__":
    main()
