from typing import Annotated

import typer

from oware_cli import arena
from oware_cli.options import GameOption


@arena.with_shared_options
def command(
    shared: arena.Reporting,
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help="Two or more agents; minimax:1-4 is four."),
    ],
    game: GameOption = "oware",
    games: Annotated[int, typer.Option(metavar="N", help="Games between each two agents.")] = 200,
    opening_moves: arena.OpeningMoves = 4,
) -> None:
    """Play a round robin, with ratings and a cross-table.

    For example:

    oware tournament random minimax:1-4 mcts:200 --report report
    """
    from oware_agents.arena import tournament

    shared.run(tournament, agents, game, agents=agents, games=games, opening_moves=opening_moves)
