"""How near `oware rate elo:N` comes to N, at ten points across each ladder.

python scripts/benchmarks/elo_names.py oware awari kalah --seed 1
"""

import typer

from oware_agents.arena import load_ladder, rate

POINTS = 10


def main(games: list[str], seed: int = 0) -> None:
    for game in games:
        top = load_ladder(game).rungs[-1].elo
        for point in range(POINTS):
            wanted = round(top * (point + 0.5) / POINTS)
            found = rate(f"elo:{wanted}", game, seed=seed * POINTS + point)
            print(f"{game} elo:{wanted:<5} {found.elo - wanted:+4.0f}  {found.summary}", flush=True)


if __name__ == "__main__":
    typer.run(main)
