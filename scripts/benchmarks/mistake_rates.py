"""The exact mistake rate of each minimax depth on Awari, as a plot."""

from pathlib import Path

import typer
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from oware_agents.exact import Accuracy, measure_mistakes

PHASES = {"opening": "#d55e00", "middlegame": "#0072b2", "endgame": "#009e73"}
GAMES = {12: 400, 16: 200, 20: 64, 25: 32}  # Up to each depth: deep searches are slow.
DEEPEST_BY_PHASE = 16  # Beyond it there are too few games to split.


def main(output: Path = Path("docs/images/awari-mistakes.png"), deepest: int = 25) -> None:
    rows = {}
    for depth in range(1, deepest + 1):
        games = next(games for up_to, games in GAMES.items() if depth <= up_to)
        rows[depth] = measure_mistakes(f"minimax:{depth}", "awari", games=games).exact
        overall = rows[depth]["all"]
        print(
            f"minimax:{depth}: {overall.blunders} mistakes in {overall.choices} choices "
            f"({rate(overall):.1%}), {overall.blunders_per_game:.2f} a game",
            flush=True,
        )
    plot(rows).savefig(output, dpi=110)


def rate(row: Accuracy) -> float:
    return float("nan") if row.accuracy is None else 1 - row.accuracy


def plot(rows: dict[int, dict[str, Accuracy]]) -> Figure:
    figure = Figure((7.2, 4), layout="constrained")
    axes, depths = figure.subplots(), list(rows)
    overall = [row["all"] for row in rows.values()]
    low, high = zip(*(row.interval or (0, 1) for row in overall), strict=True)
    axes.fill_between(depths, [1 - x for x in high], [1 - x for x in low], color="0.87", lw=0)
    axes.plot(
        depths, list(map(rate, overall)), "ko-", ms=4, label="all, with 95% interval", zorder=3
    )
    ample = [depth for depth in depths if depth <= DEEPEST_BY_PHASE]
    for phase, colour in PHASES.items():
        axes.plot(ample, [rate(rows[d][phase]) for d in ample], c=colour, lw=1.2, label=phase)
    axes.set_title("Exact mistake rate on Awari, in games against minimax:4", loc="left")
    axes.set(xlabel="minimax depth", ylabel="mistakes, where the choice matters", xticks=depths)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.93")
    axes.set_axisbelow(True)
    axes.legend(frameon=False)
    return figure


if __name__ == "__main__":
    typer.run(main)
