from functools import partial
from typing import Annotated

import typer

from oware_cli import arena
from oware_cli.options import AgentArgument, EncodingOption, GameOption, JsonOption, SeedOption


def command(
    agent: AgentArgument,
    game: GameOption = "oware",
    games: Annotated[
        int, typer.Option(metavar="N", help="Games in all, after a few that find the level.")
    ] = 1000,
    ladder: arena.LadderFile = None,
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
    """Rate an agent in Elo on the minimax ladder.

    It finds the rungs near the agent's level by itself. For example:

    oware rate ruthless --game kalah
    """
    from oware_agents.arena import rate

    play = partial(rate, agent, game, games=games, ladder=ladder)
    play = partial(play, seed=seed, encoding=encoding, threads=threads, ray=ray)
    arena.run(play, as_json=as_json, store=store, report=report, csv=csv, ogn=ogn, force=force)
