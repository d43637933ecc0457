"""Options that several commands share."""

from typing import Annotated

import typer

GAME_HELP = "oware, awari or kalah, with any rule options: kalah:seeds=3,capture_empty=true."
AGENT_HELP = "An agent: minimax:6, engine:100ms, ppo:PATH, my_module:my_function and so on."

GameOption = Annotated[str, typer.Option("--game", "-g", metavar="GAME", help=GAME_HELP)]
AgentArgument = Annotated[str, typer.Argument(metavar="AGENT", help=AGENT_HELP)]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed repeats the run exactly.")]
EncodingOption = Annotated[
    str, typer.Option(metavar="NAME", help="What your own function is shown: onehot or counts.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
