"""Time for `oware train`'s defaults to score 0.75 against minimax:4, on three seeds.

Scoring is not timed. To compare two releases, run it under each at once, on a core apiece:
taskset -c 0 python scripts/benchmarks/ppo_seeds.py
"""

import time

from oware_agents.arena import evaluate
from oware_agents.training._ppo.settings import PpoSettings
from oware_agents.training._ppo.trainer import PpoTrainer

TARGET = 0.75
UPDATES_BETWEEN_SCORES = 8


def main() -> None:
    for seed in range(3):
        trainer = PpoTrainer(settings := PpoSettings(seed=seed))
        trainer.advance()  # Compiles and warms up.
        seconds = score = 0.0
        while score < TARGET and trainer.steps < settings.steps:
            began = time.perf_counter()
            for _ in range(UPDATES_BETWEEN_SCORES):
                trainer.advance()
            seconds += time.perf_counter() - began
            found = evaluate(trainer.agent(), "oware", "minimax:4", games=1000, seed=trainer.steps)
            score = found.results[0].score
        print(f"Seed {seed}: {score:.2f} after {seconds:.0f} s and {trainer.steps:,} steps")


if __name__ == "__main__":
    main()
