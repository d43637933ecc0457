from typing import Annotated, Any

import typer

from oware_cli import arena
from oware_cli.options import AGENT_HELP, GameOption


@arena.with_shared_options
def command(
    shared: arena.Reporting,
    first: Annotated[str, typer.Argument(metavar="A", help=AGENT_HELP)],
    second: Annotated[str, typer.Argument(metavar="B", help="The agent to compare it with.")],
    game: GameOption = "oware",
    margin: Annotated[
        float, typer.Option(metavar="ELO", help="Call them even if they are within this.")
    ] = 20,
    error_rate: Annotated[
        float, typer.Option(metavar="P", help="The greatest chance of a false verdict.")
    ] = 0.05,
    max_games: Annotated[int, typer.Option(metavar="N", help="Give up after this many.")] = 20_000,
    opening_moves: arena.OpeningMoves = 4,
) -> None:
    """Play two agents until it is clear which is stronger.

    The test is sequential, so a wide gap needs few games. For example:

    oware compare minimax:6 minimax:5
    """
    from oware_agents.arena import compare

    test: dict[str, Any] = {"margin": margin, "error_rate": error_rate, "max_games": max_games}
    shared.run(
        compare, first, second, game, agents=[first, second], opening_moves=opening_moves, **test
    )
