"""Options that several commands share, and how their JSON begins."""

from typing import Annotated, Any

import typer

GAME_HELP = "oware, awari, kalah or minioware, with any rule options: kalah:pits=4,seeds=3."
AGENT_HELP = "An agent: minimax:6, engine:100ms, ppo:PATH, my_module:my_function and so on."

GameOption = Annotated[str, typer.Option("--game", "-g", metavar="GAME", help=GAME_HELP)]
AgentArgument = Annotated[str, typer.Argument(metavar="AGENT", help=AGENT_HELP)]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed repeats the run exactly.")]
EncodingOption = Annotated[
    str,
    typer.Option(metavar="NAME", help="What your own function is shown: onehot, counts or planes."),
]
ForceOption = Annotated[
    bool, typer.Option("--force", help="Replace a file that is not an earlier output.")
]
ThreadsOption = Annotated[
    int | None, typer.Option(metavar="N", help="Cores to use.  [default: all]")
]
OnIllegalOption = Annotated[
    str, typer.Option(metavar="RULE", help="For an illegal move: forfeit, raise or random.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
GameArgument = Annotated[str, typer.Argument(metavar="GAME", help=GAME_HELP)]
TableSeedsOption = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="The endgame table's size. Oware is exact up to this many seeds on the board.",
        show_default="15 for six-pit Oware, all for small Oware, else up to 20",
    ),
]


def json_head(kind: str) -> dict[str, Any]:
    return {"format": f"oware-{kind}", "version": 1}


MaskOption = Annotated[
    bool, typer.Option("--mask-in-observation", help="Observations are dicts that hold the mask.")
]
