"""How near `oware rate elo:N` comes to N, at those of ten points across each ladder that it takes.

python scripts/benchmarks/elo_names.py oware awari kalah minioware --seed 1
"""

import typer

from oware_agents._players.noisy import highest_elo
from oware_agents.arena import load_ladder, rate
from oware_env import make_game

POINTS = 10


def main(games: list[str], seed: int = 0) -> None:
    for game in games:
        top = load_ladder(game).rungs[-1].elo
        for point in range(POINTS):
            wanted = round(top * (point + 0.5) / POINTS)
            if wanted > highest_elo(str(make_game(game))):
                break
            found = rate(f"elo:{wanted}", game, seed=seed * POINTS + point)
            print(f"{game} elo:{wanted:<5} {found.elo - wanted:+4.0f}  {found.summary}", flush=True)


if __name__ == "__main__":
    typer.run(main)
