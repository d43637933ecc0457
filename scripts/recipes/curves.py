"""Redraw docs/images/curves.png from the shipped networks' runs: python curves.py FOLDER

FOLDER holds a run for each recipe, under the recipe's name.
"""

import csv
import sys
from pathlib import Path

from oware_agents.training._curve import Curve, plot_curves

GAMES = "oware", "awari", "kalah"
PICTURE = Path(__file__).parents[2] / "docs" / "images" / "curves.png"


def read_curve(run: Path) -> Curve:
    with (run / "curve.csv").open(encoding="utf-8") as file:
        return [{name: float(text) for name, text in row.items()} for row in csv.DictReader(file)]


def main(folder: str) -> None:
    curves = {
        f"{algo} on {game}": read_curve(Path(folder, f"{algo}-{game}"))
        for algo in ("ppo", "zero")
        for game in GAMES
    }
    plot_curves(curves, len(GAMES)).savefig(PICTURE, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:])
