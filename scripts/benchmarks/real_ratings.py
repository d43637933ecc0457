"""Whether ratings' intervals and verdicts hold for real agents, at the default settings.

python scripts/benchmarks/real_ratings.py [SEEDS]
"""

import sys

import numpy as np

from oware_agents import arena


def spread(agent: str, seeds: int) -> None:
    ratings = [arena.rate(agent, seed=seed) for seed in range(1, seeds + 1)]
    quoted = np.mean([np.ptp(np.array(rating.interval)) / 2 for rating in ratings])
    elos = [rating.elo for rating in ratings]
    seen = 1.96 * np.std(elos, ddof=1)
    print(f"{agent}: {np.mean(elos):.0f} Elo, quoted ±{quoted:.1f}, seen ±{seen:.1f}", flush=True)


def like_runs(share: float, first: int) -> list[str]:
    """Three runs of one strength. Each depth of `noisy:0:` gives the noise other random numbers."""
    return [f"noisy:{share}:{'noisy:0:' * depth}minimax:2" for depth in range(first, first + 3)]


def verdicts(seeds: int) -> None:
    methods = {"a": like_runs(0.4, 0), "equal": like_runs(0.4, 3), "weaker": like_runs(0.435, 6)}
    gaps: dict[str, list[arena.Difference]] = {"equal": [], "weaker": []}
    for seed in range(1, seeds + 1):
        for gap in arena.benchmark(methods, measures=["ratings"], seed=seed).differences:
            if (gap.first, gap.measure) == ("a", "overall"):
                gaps[gap.second].append(gap)
    for name, found in gaps.items():
        mean = np.mean([gap.difference for gap in found])
        half_width = np.mean([np.ptp(gap.interval) / 2 for gap in found])
        apart = sum(gap.sign != 0 for gap in found)
        print(f"a - {name}: {mean:+.1f} ± {half_width:.1f} Elo, told apart in {apart} of {seeds}")


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    verdicts(count)
    for name in "positional:2", "noisy:0.08:ppo":
        spread(name, count)
