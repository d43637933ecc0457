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
    """Rate an agent in Elo, with a 95% interval.

    The ladder is a fixed scale of opponents, its rungs. A few extra games find the agent's level
    there, and are then set aside. For example:

    oware rate ruthless --game kalah
    """
    from oware_agents.arena import load_ladder, rate

    scale = load_ladder(game, ladder, wide)
    shared.run(rate, agent, game, agents=[agent], ladder_file=ladder, games=games, ladder=scale)
