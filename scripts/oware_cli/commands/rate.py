from typing import Annotated

import typer

from oware_cli import arena
from oware_cli.options import AgentArgument, GameOption


@arena.with_shared_options
def command(
    shared: arena.Reporting,
    agent: AgentArgument,
    game: GameOption = "oware",
    games: Annotated[
        int, typer.Option(metavar="N", help="Games in all, after a few that find the level.")
    ] = 1000,
    ladder: arena.LadderFile = None,
    wide: arena.Wide = False,
) -> None:
    """Rate an agent in Elo on the minimax ladder, or on the wide one.

    It finds the rungs near the agent's level by itself. For example:

    oware rate ruthless --game kalah
    """
    from oware_agents.arena import load_ladder, rate

    shared.run(rate, agent, game, games=games, ladder=load_ladder(game, ladder, wide))
