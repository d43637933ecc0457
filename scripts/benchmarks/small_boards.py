"""The tables of docs/boards.md: each first move's true result on every small board in reach.

python scripts/benchmarks/small_boards.py [GAME ...]
"""

import resource
import sys
import time

from oware_agents import exact
from oware_env import make_game

GAMES = ("oware", "awari", "kalah")


def cell(text: str, pits: int, seeds: int) -> str:
    game, began = make_game(text, pits=pits, seeds=seeds), time.process_time()
    try:
        values = exact.solve(game.initial_state()).values
    except exact.OutOfReachError:
        return ""
    if (seconds := time.process_time() - began) > 2:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{game}: {seconds:.0f} CPU s, peak so far {peak:,.0f} MB", file=sys.stderr)
    return "`" + "".join("DWL"[values[action]] for action in range(pits)) + "`"


if __name__ == "__main__":
    for text in sys.argv[1:] or GAMES:
        print(f"| `{text}` | 1 seed | 2 | 3 | 4 | 5 | 6 |\n{'| --- ' * 7}|")
        for pits in range(2, 7):
            cells = (cell(text, pits, seeds) for seeds in range(1, 7))
            print(f"| {pits} pits | {' | '.join(cells)} |", flush=True)
        print()
