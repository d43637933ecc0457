"""What the game's history buys under the repetition rule: the engine against itself without.

python scripts/benchmarks/engine_history.py --nodes 2000 --games 2000 --seed 2026

Most of the gain is from the evaluation's count of the moves left. That was tuned on other seeds.
"""

import argparse
from typing import Any

from oware_agents import Agent, View
from oware_agents._players.engine.agent import Engine
from oware_agents._search import Budget
from oware_agents.arena import evaluate
from oware_env import Oware


class WithoutHistory(Agent):
    """Shows `agent` the position alone."""

    compiled = True

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent.game, f"{agent.name} without history")
        self._agent = agent

    def choose(self, view: View) -> Any:
        return self._agent.act_batch(view.states)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--nodes", type=int, default=2000, help="for each move")
    parser.add_argument("--games", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=2026)
    arguments = parser.parse_args()
    game, budget = Oware(quiet_limit=None), Budget(nodes=arguments.nodes)
    print("| Knowing | Wins-draws-losses | Score | 95% interval | Ended by repetition |")
    print("| --- | --- | --- | --- | --- |")
    for name, without in ("Repeats and the clock", []), ("Repeats alone", ["clock"]):
        engine, blind = Engine(game, budget, without=without), WithoutHistory(Engine(game, budget))
        [result] = evaluate(
            engine, game, blind, games=arguments.games, seed=arguments.seed, threads=1
        ).results
        low, high = result.interval
        tally = f"{result.wins}-{result.draws}-{result.losses}"
        figures = f"{result.score:.3f} | {low:.3f}-{high:.3f}"
        repeats = result.endings.get("repetition", 0)
        print(f"| {name} | {tally} | {figures} | {repeats} |", flush=True)


if __name__ == "__main__":
    main()
