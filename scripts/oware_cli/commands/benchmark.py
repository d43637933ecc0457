from pathlib import Path
from typing import Annotated

import typer

from oware_cli import arena
from oware_cli.options import GameOption

_AGENTS_HELP = (
    "An agent, or the runs of one method: a quoted glob, NAME=GLOB or NAME=AGENT,AGENT. Files "
    "named like model_5000_steps.zip are checkpoints."
)


def _file(text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="FILE", help=text)


@arena.with_shared_options
def command(
    shared: arena.Reporting,
    agents: Annotated[list[str], typer.Argument(metavar="AGENT...", help=_AGENTS_HELP)],
    game: GameOption = "oware",
    measures: Annotated[
        str, typer.Option(metavar="NAMES", help="Which to take, with commas between them.")
    ] = "ratings,conversion,exploited",
    games: Annotated[int, typer.Option(metavar="N", help="Games for an agent's ratings.")] = 1200,
    starts: arena.Starts = 100,
    budget: arena.Budget = 20_000,
    ladder: arena.LadderFile = None,
    markdown: Annotated[Path | None, _file("Write the tables as Markdown.")] = None,
    latex: Annotated[Path | None, _file("Write the tables as LaTeX.")] = None,
    exploits: Annotated[Path | None, _file("Save the adversary's games as OGN.")] = None,
) -> None:
    """Give scorecards, and compare methods over seeds.

    A scorecard has Elo against minimax, positional and engine opponents; the share of winning
    positions that the agent goes on to win; its exact mistakes; and how often an adversary beats
    it by asking what it would play. For example:

    oware benchmark ppo 'mine=runs/seed-*' --report report
    """
    from oware_agents.arena import benchmark
    from oware_env._support.seals import write_markup

    if exploits and "exploited" not in measures:
        raise ValueError("--exploits needs the measure exploited, which --measures leaves out")
    shared.run(
        benchmark,
        agents,
        game,
        agents=agents,
        ladder_file=ladder,
        also=[
            (markdown, "markdown", lambda r, file: write_markup(file, "markdown", r.to_markdown())),
            (latex, "latex", lambda r, file: write_markup(file, "latex", r.to_latex())),
            (exploits, "exploits", lambda r, file: r.write_exploits(file)),
        ],
        measures=measures,
        games=games,
        starts=starts,
        budget=budget,
        ladder=ladder,
    )
