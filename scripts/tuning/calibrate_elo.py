"""Calibrate `elo:N`: rate minimax at each depth with more and more noise.

python scripts/tuning/calibrate_elo.py oware awari kalah

The noise rises in steps that aim at 120 Elo, until a depth has fallen to the depth below. A point
is 8,000 games up to depth 6, then 65% as many at each depth, down to 300.

Each finished depth is saved, and is not played again.
"""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import typer

from oware_agents._players.noisy import CALIBRATION, VERSION
from oware_agents.arena import evaluate, load_ladder
from oware_agents.arena._ladder import panel_of
from oware_agents.arena._panel import Panel
from oware_env._support.files import write_whole

FIRST_SEED = 1_000_000  # Far from the seeds that figures are measured with.
STEP = 120  # The Elo between points, over which the curve is nearly straight.
GAMES, LAST_CHEAP_DEPTH, THINNING = 8000, 6, 0.65
FEWEST_GAMES = 300
DEEPEST = 16
UPSETS = 0.003  # The least variance that is expected of a game, however far away the rung.


def rating(agent: str, game: str, panel: Panel, near: float, games: int, seed: int) -> float:
    """What `rate` would find, in fewer games: most go to the rungs that are `near` the agent."""
    expected = panel.expected(near)
    shares = panel.weights * np.sqrt(expected * (1 - expected) + UPSETS)
    pairs = np.ceil(games / 2 * shares / shares.sum()).astype(int)
    scores = [
        evaluate(agent, game, rung, games=2 * count, seed=seed).results[0].score
        for rung, count in zip(panel.names, pairs.tolist(), strict=True)
    ]
    return round(panel.elo_at(float(np.average(scores, weights=panel.weights))), 1)


def curve(game: str, panel: Panel, depth: int, bottom: float, step: float) -> dict[str, Any]:
    """Ratings from the depth with no noise down to `bottom`. `step` is the first share."""
    games = max(round(GAMES * THINNING ** max(depth - LAST_CHEAP_DEPTH, 0)), FEWEST_GAMES)
    terms, rung = (games, FIRST_SEED + depth), panel.elos[min(depth, len(panel.elos) - 1)]
    shares, elos, share = [0.0], [rating(f"minimax:{depth}", game, panel, rung, *terms)], 0.0
    while elos[-1] > bottom and share < 1:
        share = round(min(share + step, 1), 5)
        name = f"noisy:{share}:minimax:{depth}"
        # With all its moves at random it is `random`, the anchor.
        elo = 0.0 if share == 1 else rating(name, game, panel, elos[-1] - STEP, *terms)
        drop, reach = elos[-1] - elo, share - shares[-1]
        if drop > 2 * STEP:  # Too far for a straight line: try again nearer.
            share, step = shares[-1], reach * STEP / drop
        elif drop > STEP / 3 or share == 1:
            step = reach * STEP / max(drop, STEP / 2)
            shares.append(share)
            elos.append(elo)
    print(f"{game}, depth {depth}: {dict(zip(shares, elos, strict=True))}", flush=True)
    return {"depth": depth, "games": games, "shares": shares, "elos": elos}


def main(games: list[str], out: Path = CALIBRATION) -> None:
    empty = {"version": VERSION, "rungs": {}, "games": {}}
    data: Any = json.loads(out.read_bytes()) if out.exists() else empty
    for game in games:
        panel, curves = panel_of(load_ladder(game), "minimax"), data["games"].setdefault(game, [])
        data["rungs"][game] = panel.elos.tolist()
        for depth in range(curves[-1]["depth"] + 1 if curves else 1, DEEPEST + 1):
            reached, step = 0.0, 0.1
            if curves:  # Aim a little past the depth below, so that one point is often enough.
                last = curves[-1]
                reached = last["elos"][0]
                step = 1.2 * STEP * last["shares"][1] / (reached - last["elos"][1])
            if reached >= panel.elos[-1]:
                break
            found = curve(game, panel, depth, reached, step)
            if found["elos"][0] > reached:  # Otherwise no N would choose this depth.
                curves.append(found)
            text = re.sub(r' ?(?={"depth")|(?<=}],) ', "\n", json.dumps(data))
            write_whole(out, f"{text}\n".encode())


if __name__ == "__main__":
    typer.run(main)
