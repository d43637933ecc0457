import contextlib
import functools
import sys
from typing import Annotated

import typer

from oware_cli.options import AGENT_HELP, EncodingOption, GameOption


def command(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=AGENT_HELP)] = "engine:1000ms",
    game: GameOption = "oware",
    seed: Annotated[
        int | None, typer.Option(min=0, help="Makes an agent that uses chance repeat its choices.")
    ] = None,
    encoding: EncodingOption = "onehot",
) -> None:
    """Let an agent play in an Oware program, as a UCI engine.

    It reads commands on stdin and answers on stdout. Give the other program this as the engine:

    oware uci engine:100ms
    """
    from oware_agents._players import Host
    from oware_env import make_agent, make_game

    rules = make_game(game)
    make = functools.partial(make_agent, agent, rules, seed, encoding=encoding)
    host = Host(agent.strip(), rules, make, sys.stdout)
    # What an agent prints must not be taken for the protocol.
    with contextlib.redirect_stdout(sys.stderr):
        host.serve(sys.stdin)
