"""Rewrite the tables of docs/baselines.md.

python scripts/benchmarks/scorecards.py
"""

import dataclasses
from pathlib import Path

from oware_agents import arena

PAGE = Path(__file__).parents[2] / "docs" / "baselines.md"
GAMES = {"Oware": "oware", "Awari": "awari", "Kalah": "kalah", "MiniOware": "oware:pits=4,seeds=3"}
BASELINES = [
    "random",
    *(f"minimax:{depth}" for depth in (1, 2, 4, 6, 10)),
    *(f"positional:{depth}" for depth in (2, 4, 8)),
    *("engine:1nodes", "engine:1000nodes", "mcts:200", "perfect"),
]
NETWORKS = ["ppo", "zero", "zero:100"]


def card_of(agent: str, game: str) -> arena.Benchmark:
    too_slow = (agent, game) == ("perfect", "kalah")
    measures = ["ratings"] * (not too_slow) + ["conversion", "exploited"]
    return arena.benchmark(agent, game, measures=measures, games=300, starts=40, budget=1000)


def section(title: str, game: str) -> str:
    found = [card_of(agent, game) for agent in BASELINES + NETWORKS * (":" not in game)]
    whole = dataclasses.replace(found[0], scorecards=tuple(each.scorecards[0] for each in found))
    tables = [part for part in whole.to_markdown().split("\n\n") if part.startswith("|")]
    tables = tables[:2] if game == "kalah" else tables  # Its games end in only one way.
    return "\n\n".join([f"## {title}", f"{whole.citation}.", *tables]) + "\n"


if __name__ == "__main__":
    introduction = PAGE.read_text("utf-8").partition("\n## ")[0]
    PAGE.write_text("\n".join([introduction, *map(section, GAMES, GAMES.values())]), "utf-8")
