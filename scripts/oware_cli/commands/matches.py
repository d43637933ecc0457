"""Commands that play agents against each other: evaluate, compare, tournament."""

from collections import Counter
from itertools import takewhile
from typing import Annotated, Any

import typer

from oware_cli import arena
from oware_cli.options import AGENT_HELP, GameOption

_METHOD_HELP = "For the runs of one method, give a quoted glob, NAME=GLOB or NAME=AGENT,AGENT."
_OPPONENTS_HELP = (
    "Whom to play: names with spaces or commas between them, or a range of depths.  "
    "[default: minimax:1-6]"
)


@arena.with_shared_options
def evaluate_command(
    shared: arena.Reporting,
    context: typer.Context,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=f"{AGENT_HELP} {_METHOD_HELP}")],
    more: Annotated[list[str] | None, typer.Argument(metavar="OPPONENT", hidden=True)] = None,
    game: GameOption = "oware",
    opponents: Annotated[
        list[str] | None,
        typer.Option("--opponents", "--opponent", metavar="AGENT...", help=_OPPONENTS_HELP),
    ] = None,
    games: Annotated[int, typer.Option(metavar="N", help="Games against each opponent.")] = 400,
    opening_moves: arena.OpeningMoves = 4,
) -> None:
    """How does it score against opponents of your choice?

    A score counts 1 for a win and 1/2 for a draw, and has a 95% interval. Each random opening is
    played from both seats. For example:

    oware evaluate ruthless --game oware --opponents random minimax:1-4

    oware evaluate 'old=runs/old-*' 'new=runs/new-*' --opponents minimax:4
    """
    from oware_agents.arena import evaluate, is_method

    # An option takes one word, so the names after the first arrive as arguments.
    typed = context.obj or ()
    before_agent = takewhile(lambda word: word != agent, typed)
    if more and any(word.startswith("--opponent") for word in before_agent):
        raise ValueError(
            "cannot tell the agent from its opponents: name it first, as in "
            "oware evaluate AGENT --opponents easy ruthless"
        )
    before_opponents = Counter(takewhile(lambda word: not word.startswith("--opponent"), typed))
    before_opponents[agent] -= 1
    # A second plain agent is an opponent, unless there is a method to compare it with.
    compares = opponents and any(map(is_method, [agent, *(more or [])]))
    rivals, names = [], list(opponents or [])
    for word in more or []:
        if before_opponents[word] > 0 and (compares or is_method(word)):
            rivals.append(word)
        else:
            names.append(word)
        before_opponents[word] -= 1
    shared.run(
        evaluate,
        [agent, *rivals] if rivals else agent,
        game,
        names or ["minimax:1-6"],
        agents=[agent, *rivals, *names],
        games=games,
        opening_moves=opening_moves,
    )


@arena.with_shared_options
def compare_command(
    shared: arena.Reporting,
    first: Annotated[str, typer.Argument(metavar="A", help=AGENT_HELP)],
    second: Annotated[str, typer.Argument(metavar="B", help="The agent to compare it with.")],
    game: GameOption = "oware",
    margin: Annotated[
        float, typer.Option(metavar="ELO", help="Call them even if within this many Elo.")
    ] = 20,
    error_rate: Annotated[
        float, typer.Option(metavar="P", help="The greatest chance of a false verdict.")
    ] = 0.05,
    max_games: Annotated[int, typer.Option(metavar="N", help="The most games to play.")] = 20_000,
    opening_moves: arena.OpeningMoves = 4,
) -> None:
    """Which of two agents is stronger? Plays until that is clear.

    The test is sequential, so a wide gap needs few games. For example:

    oware compare minimax:6 minimax:5
    """
    from oware_agents.arena import compare

    test: dict[str, Any] = {"margin": margin, "error_rate": error_rate, "max_games": max_games}
    shared.run(
        compare, first, second, game, agents=[first, second], opening_moves=opening_moves, **test
    )


@arena.with_shared_options
def tournament_command(
    shared: arena.Reporting,
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT", help=f"Two or more agents; minimax:1-4 is four. {_METHOD_HELP}"
        ),
    ],
    game: GameOption = "oware",
    games: Annotated[int, typer.Option(metavar="N", help="Games in each match.")] = 200,
    opening_moves: arena.OpeningMoves = 4,
) -> None:
    """How do several agents rank? A round robin among them.

    It gives a cross-table, and ratings relative to the mean of the field. For example:

    oware tournament random minimax:1-4 mcts:200 --report report
    """
    from oware_agents.arena import tournament

    shared.run(tournament, agents, game, agents=agents, games=games, opening_moves=opening_moves)
