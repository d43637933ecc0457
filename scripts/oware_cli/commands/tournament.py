from functools import partial
from typing import Annotated

import typer

from oware_cli import arena
from oware_cli.options import EncodingOption, GameOption, JsonOption, SeedOption


def command(
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help="Two or more agents; minimax:1-4 is four."),
    ],
    game: GameOption = "oware",
    games: Annotated[int, typer.Option(metavar="N", help="Games between each two agents.")] = 200,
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
    """Play a round robin, with ratings and a cross-table.

    For example:

    oware tournament random minimax:1-4 mcts:200 --report report
    """
    from oware_agents.arena import tournament

    play = partial(tournament, agents, game, games=games, opening_moves=opening_moves)
    play = partial(play, seed=seed, encoding=encoding, threads=threads, ray=ray)
    arena.run(play, as_json=as_json, store=store, report=report, csv=csv, ogn=ogn, force=force)
