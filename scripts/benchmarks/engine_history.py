"""What knowing the game's history buys under the repetition rule: an agent against itself without.

python scripts/benchmarks/engine_history.py engine:20000nodes --games 2000 --seed 2026
"""

import argparse
from typing import Any

from oware_agents import Agent, View, make_agent
from oware_agents.arena import evaluate
from oware_env import Oware


class WithoutHistory(Agent):
    """Shows `agent` the position alone."""

    compiled = True

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent.game, f"{agent.name} without history")
        self._agent, self.clocked = agent, agent.clocked

    def choose(self, view: View) -> Any:
        return self._agent.act_batch(view.states)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", metavar="AGENT", nargs="*", default=["engine:20000nodes"])
    parser.add_argument("--games", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=2026)
    arguments = parser.parse_args()
    game = Oware(quiet_limit=None)
    print("| Agent | Wins-draws-losses | Score | 95% interval | Ended by repetition |")
    print("| --- | --- | --- | --- | --- |")
    for name in arguments.names:
        blind = WithoutHistory(make_agent(name, game))
        [result] = evaluate(
            name, game, blind, games=arguments.games, seed=arguments.seed, threads=1
        ).results
        low, high = result.interval
        tally = f"{result.wins}-{result.draws}-{result.losses}"
        figures = f"{result.score:.3f} | {low:.3f}-{high:.3f}"
        repeats = result.endings.get("repetition", 0)
        print(f"| `{name}` | {tally} | {figures} | {repeats} |", flush=True)


if __name__ == "__main__":
    main()
