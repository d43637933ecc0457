"""A long run that checks invariants and memory: python soak.py [BATCH_MOVES] [AEC_STEPS]"""

import random
import resource
import sys
import time

import numpy as np
from environments import RandomPolicy

from oware_env import Batch, awari_v0, kalah_v0, oware_v0

GAMES = 8192
MOST_GROWTH_MB = 5


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def require(holds: np.ndarray | bool, what: str) -> None:
    if not np.all(holds):
        sys.exit(f"broken: {what}")


def soak_batch(game: str, moves: int) -> int:
    batch = Batch(game, GAMES, encoding="counts", on_illegal="raise", threads=1)
    policy, step, games = RandomPolicy(GAMES), batch.reset(seed=0), 0
    seeds, pits = np.array([1] * 14 + [0, 0], np.float32), np.ones(6, np.float32)
    for _ in range(-(-moves // GAMES)):
        step = batch.step(policy(step.masks))
        require(abs(step.observations @ seeds - 1) < 1e-4, "seeds are conserved")
        require(step.masks.astype(np.float32) @ pits > 0, "every live state has a move")
        require(step.rewards[:, 0] == -step.rewards[:, 1], "rewards sum to zero")
        require(step.terminated | (step.rewards[:, 0] == 0), "only an ending is rewarded")
        games += int(step.terminated.sum())
    return games


def soak_aec(steps: int) -> int:
    envs = [module.env(on_illegal="raise") for module in (oware_v0, awari_v0, kalah_v0)]
    rng, games = random.Random(0), 0
    while steps > 0:
        env = envs[games % len(envs)]
        env.reset()
        for _agent in env.agent_iter():
            seen, _, over, _, _ = env.last()
            env.step(None if over else rng.choice(seen["action_mask"].nonzero()[0].tolist()))
            steps -= not over
        final = env.position
        require(final.over and sum(final.board + final.stores) == env.game.total_seeds, "an ending")
        games += 1
    return games


def main(batch_moves: float = 1e9, aec_steps: float = 1e7) -> None:
    def soak(share: float) -> str:
        moves = int(batch_moves * share / 3)
        games = sum(soak_batch(game, moves) for game in ("oware", "awari", "kalah"))
        return f"{games:,} batch games and {soak_aec(int(aec_steps * share)):,} AEC games"

    soak(0.002)
    warm, began = peak_mb(), time.process_time()
    print(f"{batch_moves:,.0f} batch moves and {aec_steps:,.0f} AEC steps: {soak(1)}")
    print(
        f"{time.process_time() - began:.0f} s; peak memory {warm:.0f} MB, then {peak_mb():.0f} MB"
    )
    require(peak_mb() - warm < MOST_GROWTH_MB, "memory stays flat")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
