"""Redraw docs/images/ladder.png and the table in docs/ratings.md from the shipped ladders.

python scripts/benchmarks/ladders.py

Run it after a change in agents/oware_agents/arena/ladders. `oware ladder --rebuild` repeats those
files exactly: the repetition rule's needs `--games 1000`, and the wide ones `--wide`.
"""

import re
from pathlib import Path

from oware_agents.arena import Ladder, Rung, ladder_png, load_ladder

DOCS = Path(__file__).parents[2] / "docs"


def cell(rung: Rung | None) -> str:
    if rung is None:
        return ""
    low, high = rung.interval
    if low is None or high is None:
        return f"at {'most' if low is None else 'least'} {rung.elo:,.0f}"
    return f"{rung.elo:,.0f} ± {max(rung.elo - low, high - rung.elo):.0f}" if high > low else "0"


def table(ladders: list[Ladder]) -> str:
    columns = [{rung.name: rung for rung in ladder.rungs + ladder.agents} for ladder in ladders]
    added = sorted({agent.name for ladder in ladders for agent in ladder.agents})
    rows = [["Agent", *(f"`{ladder.edition}`" for ladder in ladders)]]
    rows.append(["---", *["---:"] * len(ladders)])
    for name in [rung.name for rung in ladders[0].rungs] + added:
        rows.append([f"`{name}`", *(cell(column.get(name)) for column in columns)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main() -> None:
    ladders = [load_ladder(game) for game in ("oware", "awari", "kalah")]
    (DOCS / "images" / "ladder.png").write_bytes(ladder_png(ladders))
    page = DOCS / "ratings.md"
    text = re.sub(r"\| Agent \| `oware-.*\n(\|.*\n)*", table(ladders), page.read_text("utf-8"))
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
