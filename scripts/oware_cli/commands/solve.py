"""`oware solve`"""

import json
from typing import Annotated

import typer

from oware_cli.options import GameArgument, JsonOption, TableSeedsOption, ThreadsOption, json_head

_MOST_SEEDS_FOR_ALL = 40


def command(
    game: GameArgument,
    position: Annotated[
        str | None,
        typer.Argument(
            metavar="POSITION",
            help="The pits, two stores and S or N, joined by hyphens. The start by default.",
        ),
    ] = None,
    margins: Annotated[
        str | None,
        typer.Option(
            metavar="none|best|all",
            help="Which moves get a final margin. Only Kalah has them, and more take longer.",
            show_default=f"all up to {_MOST_SEEDS_FOR_ALL} seeds on the board, else best",
        ),
    ] = None,
    table_seeds: TableSeedsOption = None,
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give the result of perfect play, for each move."""
    from oware_agents.exact import RESULT_WORDS, solve
    from oware_env import Kalah, make_game
    from oware_env.notation import SIDES, move_letter
    from oware_env.pictures import text as board_text

    rules = make_game(game)
    state = rules.initial_state() if position is None else rules.position(position)
    if margins is None:
        affordable = "all" if sum(state.board) <= _MOST_SEEDS_FOR_ALL else "best"
        margins = affordable if isinstance(rules, Kalah) else "none"
    found = solve(state, margins=margins, table_seeds=table_seeds, threads=threads, progress=True)
    if as_json:
        about = {"game": str(rules), "position": str(state), "turn": state.turn, "over": state.over}
        answer = vars(found) | {"best_moves": found.best_moves}
        print(json.dumps(json_head("solve") | about | answer, indent=2))
        return

    by = f" by {abs(found.margin)}" if found.margin else ""
    winner = SIDES[state.turn if found.result > 0 else 1 - state.turn]
    verdict = f"{winner} wins{by}" if found.result else "it is a draw"
    print(f"{rules}  {state}\n\n{board_text(state)}\n")
    if state.over:
        print(f"The game is over: {verdict}.")
        return
    print(f"With perfect play {verdict}. {SIDES[state.turn]}'s moves:\n")
    print("Move  Action  Result" + "  Margin" * bool(found.margins))
    for action, value in found.values.items():
        line = f"{move_letter(state.turn, action):<6}{action:<8}{RESULT_WORDS[value]:<6}"
        if action in found.margins:
            line += f"{found.margins[action]:+8}" if found.margins[action] else f"{0:8}"
        print((line + "  best" * (action in found.best_moves)).rstrip())
