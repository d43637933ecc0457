"""Time for PPO to score 0.75 against minimax:4: `oware train` beside the usual recipe.

The usual recipe is MaskablePPO with its default settings on a DummyVecEnv of eight games. Both
meet the same opponents, and scoring is not timed. Usage: python ppo_recipes.py [MOST_SECONDS]
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

from oware_agents.arena import evaluate
from oware_agents.training._ppo.trainer import PpoTrainer
from oware_agents.training._settings import PpoSettings

TARGET = 0.75
AGAINST_MINIMAX: dict[str, Any] = {"opponents": "minimax:2-4", "self_play": 0, "prioritise": False}
SECONDS_BETWEEN_SCORES = 2


def race(
    name: str, advance: Callable[[], object], steps: Callable[[], int], player: Callable[[], Any]
) -> None:
    most = float(sys.argv[1]) if len(sys.argv) > 1 else 300
    advance()  # Compiles and warms up.
    seconds, score, warm_steps = 0.0, 0.0, steps()
    while score < TARGET and seconds < most:
        began = time.perf_counter()
        while time.perf_counter() - began < SECONDS_BETWEEN_SCORES:
            advance()
        seconds += time.perf_counter() - began
        score = evaluate(player(), "oware", "minimax:4", games=1000, seed=steps()).results[0].score
    rate = (steps() - warm_steps) / seconds
    print(f"{name}: {score:.2f} after {seconds:.0f} s and {steps():,} steps, {rate:,.0f} steps/s")


def main() -> None:
    for seed in range(3):
        ours = PpoTrainer(settings := PpoSettings(seed=seed, **AGAINST_MINIMAX))
        race(f"oware train, seed {seed}", ours.advance, partial(getattr, ours, "steps"), ours.agent)

    env = make_vec_env("oware_env/Oware-v0", 8, 0, env_kwargs={"opponent": settings.opponents})
    usual = MaskablePPO("MlpPolicy", env, seed=0)
    race(
        "The usual recipe",
        lambda: usual.learn(1, reset_num_timesteps=False),
        lambda: usual.num_timesteps,
        lambda: usual,
    )


if __name__ == "__main__":
    main()
