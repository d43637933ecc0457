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
        plot_curves({title: curve}).savefig(scratch, dpi=110)


def plot_curves(curves: dict[str, Curve], columns: int = 1) -> Any:
    """A panel for each title. The legend is that of the first."""
    rows = len(curves) // columns
    size = 4 + 3 * columns, 1.5 + 2.5 * rows
    figure = require("matplotlib.figure", "train").Figure(size, layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes, (title, curve) in zip(panels, curves.items(), strict=True):
        millions = [row["steps"] / 1e6 for row in curve]
        for column in curve[0]:
            if column.startswith("score/"):
                label = column.removeprefix("score/").replace("$", r"\$")
                axes.plot(millions, [row[column] for row in curve], ".-", label=label)
        axes.set(title=title, xlabel="Steps (millions)", ylim=(0, 1.02))
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    for axes in panels[::columns]:
        axes.set_ylabel("Score")
    lines = panels[0].get_lines()
    figure.legend(handles=lines, title="Against", loc="outside right center", frameon=False)
    return figure
