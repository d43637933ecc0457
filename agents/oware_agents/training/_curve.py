"""A learning curve: rows of steps, times and a score an opponent, as a table and as a plot."""

import csv
from pathlib import Path
from typing import Any

from oware_env._support.checks import require
from oware_env._support.files import replacing

Curve = list[dict[str, float]]


def save_curve(curve: Curve, title: str, folder: Path) -> None:
    with (
        replacing(folder / "curve.csv") as scratch,
        scratch.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.DictWriter(file, list(curve[0]))
        writer.writeheader()
        writer.writerows(curve)
    with replacing(folder / "curve.png") as scratch:
        _plot(curve, title).savefig(scratch, dpi=110)


def _plot(curve: Curve, title: str) -> Any:
    figure = require("matplotlib.figure", "train").Figure((7, 4), layout="constrained")
    axes, millions = figure.subplots(), [row["steps"] / 1e6 for row in curve]
    for column in curve[0]:
        if column.startswith("score/"):
            label = column.removeprefix("score/").replace("$", r"\$")
            axes.plot(millions, [row[column] for row in curve], ".-", label=label)
    axes.set(title=title, xlabel="Steps (millions)", ylabel="Score", ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    lines = axes.get_lines()
    figure.legend(handles=lines, title="Against", loc="outside right center", frameon=False)
    return figure
