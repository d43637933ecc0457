from functools import partial
from typing import Annotated

import typer

from oware_cli import arena
from oware_cli.options import AGENT_HELP, EncodingOption, GameOption, JsonOption, SeedOption


def command(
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
    seed: SeedOption = 0,
    encoding: EncodingOption = "onehot",
    as_json: JsonOption = False,
    store: arena.Store = None,
    report: arena.Report = None,
    csv: arena.Csv = None,
    ogn: arena.Ogn = None,
    force: arena.Force = False,
    threads: arena.Threads = None,
    ray: arena.Ray = None,
) -> None:
    """Play two agents until it is clear which is stronger.

    The test is sequential, so a wide gap needs few games. For example:

    oware compare minimax:6 minimax:5
    """
    from oware_agents.arena import compare

    play = partial(compare, first, second, game, margin=margin, error_rate=error_rate)
    play = partial(play, max_games=max_games, opening_moves=opening_moves)
    play = partial(play, seed=seed, encoding=encoding, threads=threads, ray=ray)
    arena.run(play, as_json=as_json, store=store, report=report, csv=csv, ogn=ogn, force=force)
