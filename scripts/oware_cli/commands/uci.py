import contextlib
import sys
from typing import Annotated

import typer

from oware_cli.options import AGENT_HELP, EncodingOption, GameOption, MaskOption, ThreadsOption


def command(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=AGENT_HELP)] = "engine:1000ms",
    game: GameOption = "oware",
    seed: Annotated[
        int | None, typer.Option(min=0, help="Makes an agent that uses chance repeat its choices.")
    ] = None,
    encoding: EncodingOption = "onehot",
    mask_in_observation: MaskOption = False,
    threads: ThreadsOption = None,
) -> None:
    """Let an agent play in an Oware program, as a UCI engine.

    It reads commands on stdin and answers on stdout. Give the other program this as the engine:

    oware uci engine:100ms
    """
    from oware_agents._players import Host
    from oware_env import Agent, make_agent, make_game
    from oware_env._support.threads import checked_threads, using_threads

    rules, threads = make_game(game), checked_threads(threads)

    def make() -> Agent:
        with using_threads(threads):  # For building a table. One move takes one thread.
            return make_agent(
                agent, rules, seed, encoding=encoding, mask_in_observation=mask_in_observation
            )

    host = Host(agent.strip(), rules, make, sys.stdout)
    # What an agent prints must not be taken for the protocol.
    with contextlib.redirect_stdout(sys.stderr):
        host.serve(sys.stdin)
