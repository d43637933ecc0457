"""`oware serve`: play in a browser."""

from typing import Annotated

import typer

from oware_cli.options import GAME_HELP, EncodingOption, MaskOption, ThreadsOption


def command(
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            "-a",
            metavar="AGENT",
            help="Also offer this agent: ppo:PATH, my_module:my_function and so on. Repeatable.",
        ),
    ] = None,
    games: Annotated[
        list[str] | None,
        typer.Option(
            "--game", "-g", metavar="GAME", help=f"{GAME_HELP} Repeatable. [default: all three]"
        ),
    ] = None,
    encoding: EncodingOption = "onehot",
    mask_in_observation: MaskOption = False,
    threads: ThreadsOption = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen: 0.0.0.0 lets others in.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 8000,
    allowed_hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-host", metavar="NAME", help="Another host name to answer to. Repeatable."
        ),
    ] = None,
    think_seconds: Annotated[
        float, typer.Option(min=0.1, max=600, help="The longest that a move may take.")
    ] = 10,
    open_page: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
) -> None:
    """Play in a browser, against any agent."""
    from oware_env import make_game
    from oware_env._support.checks import real_number, require
    from oware_env._support.threads import checked_threads

    for module in ("starlette", "uvicorn", "pydantic"):
        require(module, "serve")
    from oware_cli.server.running import serve

    if not host.strip():
        raise ValueError("--host must be an address or a host name, such as 127.0.0.1")
    serve(
        [make_game(game) for game in games or ("oware", "awari", "kalah")],
        agents or [],
        encoding=encoding,
        mask_in_observation=mask_in_observation,
        threads=checked_threads(threads),
        host=host,
        port=port,
        allowed_hosts=allowed_hosts or [],
        seconds=real_number("--think-seconds", think_seconds),
        open_page=open_page,
    )
