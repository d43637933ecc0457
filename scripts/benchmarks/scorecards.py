"""Rewrite the tables of docs/baselines.md.

python scripts/benchmarks/scorecards.py
"""

import dataclasses
from pathlib import Path

from oware_agents import arena

PAGE = Path(__file__).parents[2] / "docs" / "baselines.md"
GAMES = {"Oware": "oware", "Awari": "awari", "Kalah": "kalah", "MiniOware": "oware:pits=4,seeds=3"}
QUICK = [
    "random",
    *(f"minimax:{depth}" for depth in (1, 2, 4, 6)),
    *("positional:2", "positional:4", "engine:1nodes", "ppo", "zero"),
]
SLOW = ["minimax:10", "mcts:200", "engine:1000nodes", "zero:100", "perfect"]
SLOW_GAMES = 600


def card_of(agent: str, game: str) -> arena.Benchmark:
    print(agent, game, flush=True)
    if agent in QUICK:
        return arena.benchmark(agent, game)
    measures = ["accuracy", "conversion"]
    if (agent, game) != ("perfect", "kalah"):
        measures.append("ratings")
    return arena.benchmark(agent, game, measures=measures, games=SLOW_GAMES)


def section(title: str, game: str) -> str:
    has_networks = title != "MiniOware"
    agents = [a for a in QUICK + SLOW if has_networks or not a.startswith(("ppo", "zero"))]
    found = [card_of(agent, game) for agent in agents]
    whole = dataclasses.replace(found[0], scorecards=tuple(each.scorecards[0] for each in found))
    table = next(part for part in whole.to_markdown().split("\n\n") if part.startswith("|"))
    return f"## {title}\n\n{whole.citation}.\n\n{table}\n"


if __name__ == "__main__":
    introduction = PAGE.read_text("utf-8").partition("\n## ")[0]
    PAGE.write_text("\n".join([introduction, *map(section, GAMES, GAMES.values())]), "utf-8")
