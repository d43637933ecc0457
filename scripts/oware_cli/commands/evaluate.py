from itertools import takewhile
from typing import Annotated

import typer

from oware_cli import arena
from oware_cli.options import AgentArgument, GameOption

_OPPONENTS_HELP = (
    "Whom to play: names with spaces or commas between them, or a range of depths.  "
    "[default: minimax:1-6]"
)


@arena.with_shared_options
def command(
    shared: arena.Reporting,
    context: typer.Context,
    agent: AgentArgument,
    more: Annotated[list[str] | None, typer.Argument(metavar="OPPONENT", hidden=True)] = None,
    game: GameOption = "oware",
    opponents: Annotated[
        list[str] | None,
        typer.Option("--opponents", "--opponent", metavar="AGENT...", help=_OPPONENTS_HELP),
    ] = None,
    games: Annotated[int, typer.Option(metavar="N", help="Games against each opponent.")] = 400,
    opening_moves: arena.OpeningMoves = 4,
) -> None:
    """Score an agent against opponents, with 95% intervals.

    Each random opening is played from both seats. For example:

    oware evaluate ruthless --game oware --opponents random minimax:1-4
    """
    from oware_agents.arena import evaluate

    # An option takes one word, so the names after the first arrive as arguments.
    before_agent = takewhile(lambda word: word != agent, context.obj or ())
    if more and any(word.startswith("--opponent") for word in before_agent):
        raise ValueError(
            "cannot tell the agent from its opponents: name it first, as in "
            "oware evaluate AGENT --opponents easy ruthless"
        )
    names = [*(opponents or []), *(more or [])] or ["minimax:1-6"]
    agents = [agent, *names]
    shared.run(
        evaluate, agent, game, names, agents=agents, games=games, opening_moves=opening_moves
    )
