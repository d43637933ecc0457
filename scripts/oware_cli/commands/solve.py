"""`oware solve`"""

import json
from typing import Annotated

import typer

from oware_cli.mistakes import GameArgument, TableSeedsOption
from oware_cli.options import JsonOption


def command(
    game: GameArgument,
    position: Annotated[
        str | None,
        typer.Argument(
            metavar="[POSITION]",
            help="Twelve pits, two stores and S or N, joined by hyphens. The start by default.",
        ),
    ] = None,
    margins: Annotated[
        bool | None,
        typer.Option(
            "--margins/--no-margins",
            help="Final margins, which only Kalah has. Results alone are found sooner.",
            show_default="for Kalah",
        ),
    ] = None,
    table_seeds: TableSeedsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give the result of perfect play, for a position and for each move."""
    from oware_agents._exact.judging import RESULT_WORDS
    from oware_agents.exact import solve
    from oware_env import Kalah, make_game
    from oware_env._drawing.text import board_text
    from oware_env._notation import SIDES, move_letter

    rules = make_game(game)
    state = rules.initial_state() if position is None else rules.position(position)
    margins = isinstance(rules, Kalah) if margins is None else margins
    found = solve(state, margins=margins, table_seeds=table_seeds)
    if as_json:
        about = {"game": str(rules), "position": str(state), "turn": state.turn, "over": state.over}
        print(json.dumps(about | vars(found) | {"best_moves": found.best_moves}, indent=2))
        return

    by = f" by {abs(found.margin)}" if found.margin else ""
    winner = SIDES[state.turn if found.result > 0 else 1 - state.turn]
    verdict = f"{winner} wins{by}" if found.result else "it is a draw"
    print(f"{rules}  {state}\n\n{board_text(state)}\n")
    if state.over:
        print(f"The game is over: {verdict}.")
        return
    print(f"With perfect play {verdict}. {SIDES[state.turn]}'s moves:\n")
    print("Move  Action  Result" + "  Margin" * margins)
    for action, value in found.values.items():
        line = f"{move_letter(state.turn, action):<6}{action:<8}{RESULT_WORDS[value]:<6}"
        if found.margins:
            line += f"{found.margins[action]:+8}" if found.margins[action] else f"{0:8}"
        print((line + "  best" * (action in found.best_moves)).rstrip())
