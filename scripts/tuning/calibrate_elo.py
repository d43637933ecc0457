"""Calibrate `elo:N`: rate minimax at each depth with more and more noise, as `oware rate` does.

python scripts/tuning/calibrate_elo.py oware awari kalah

Each finished depth is saved, and is not played again. What `elo:N` plays is cited, so the shipped
file is only ever added to.
"""

import json
import re
from pathlib import Path
from typing import Any

import typer

from oware_agents._players.noisy import CALIBRATION, VERSION
from oware_agents.arena import load_ladder, rate
from oware_env._support.files import write_whole

FIRST_SEED = 1_000_000  # Far from the seeds that figures are measured with.
STEP = 120  # The Elo between points, over which the curve is nearly straight.
GAMES, LAST_CHEAP_DEPTH, THINNING = 12_000, 4, 0.65
FEWEST_GAMES = 240


def curve(game: str, depth: int, top: float, bottom: float, step: float) -> dict[str, Any]:
    """Ratings from the depth's own rung down to the one below. `step` is the first share."""
    games = max(2 * round(GAMES / 2 * THINNING ** max(depth - LAST_CHEAP_DEPTH, 0)), FEWEST_GAMES)
    shares, elos, share = [0.0], [top], 0.0
    while elos[-1] > bottom and share < 1:
        share = round(min(share + step, 1), 5)
        found = rate(f"noisy:{share}:minimax:{depth}", game, games=games, seed=FIRST_SEED + depth)
        elo = 0.0 if share == 1 else round(found.elo, 1)  # That is `random`, the anchor.
        print(f"{game}, depth {depth}, noise {share}: {found.summary}", flush=True)
        drop, reach = elos[-1] - elo, share - shares[-1]
        if drop > 2 * STEP:  # Too far for a straight line: try again nearer.
            share, step = shares[-1], reach * STEP / drop
        elif drop > STEP / 3 or share == 1:
            step = reach * STEP / max(drop, STEP / 2)
            shares.append(share)
            elos.append(elo)
    return {"depth": depth, "games": games, "shares": shares, "elos": elos}


def main(games: list[str], out: Path = CALIBRATION) -> None:
    data: Any = json.loads(out.read_bytes()) if out.exists() else {"version": VERSION, "games": {}}
    for game in games:
        rungs, curves = (
            [rung.elo for rung in load_ladder(game).rungs],
            data["games"].setdefault(game, []),
        )
        for depth in range(len(curves) + 1, len(rungs)):
            step = 0.1
            if curves:  # Aim a little past the rung below, so that one point is often enough.
                last, gap = curves[-1], rungs[depth] - rungs[depth - 1]
                slope = last["shares"][1] / (last["elos"][0] - last["elos"][1])
                step = slope * (STEP if gap > 2 * STEP else max(1.3 * gap, STEP))
            curves.append(curve(game, depth, rungs[depth], rungs[depth - 1], step))
            text = re.sub(r' ?(?={"depth")|(?<=}],) ', "\n", json.dumps(data))
            write_whole(out, f"{text}\n".encode())


if __name__ == "__main__":
    typer.run(main)
