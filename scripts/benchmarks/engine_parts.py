"""What each part of the engine buys: its score without that part, against itself, at equal time.

python scripts/benchmarks/engine_parts.py oware kalah --milliseconds 1 --games 200

The parts lean on each other: `reductions` and `futility` are tuned for the network, and assume the
ordering. Two hundred games give ±0.06, which is too wide to show a gain from `partial` or
`extension`, or in Kalah from `reductions` and `futility`.
"""

import argparse
import math

from oware_agents._players.engine import PARTS
from oware_agents._players.engine.agent import Engine
from oware_agents._search import Budget
from oware_agents.arena import evaluate
from oware_env import make_game


def _elo(score: float) -> str:
    return f"{400 * math.log10((1 - score) / score):+.0f}" if 0 < score < 1 else "off the scale"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", metavar="GAME", nargs="*", default=["oware", "kalah"])
    parser.add_argument("--milliseconds", type=int, default=1, help="for each move")
    parser.add_argument("--games", type=int, default=200, help="for each part")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    budget = Budget(arguments.milliseconds)
    print("| Game | Without | Score | 95% interval | Elo that it buys |")
    print("| --- | --- | --- | --- | --- |")
    for game in map(make_game, arguments.names):
        for part in arguments.parts:
            if part == "extension" and game.name == "oware":
                continue  # Oware has no extra moves to extend.
            maimed, whole = Engine(game, budget, without=[part]), {"whole": Engine(game, budget)}
            [result] = evaluate(maimed, game, whole, games=arguments.games, threads=1).results
            low, high = result.interval
            figures = f"{result.score:.2f} | {low:.2f}-{high:.2f} | {_elo(result.score)}"
            print(f"| {game} | {part} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
