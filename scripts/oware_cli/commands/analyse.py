"""`oware analyse`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from oware_cli.errors import warn
from oware_cli.options import (
    EncodingOption,
    ForceOption,
    GameOption,
    JsonOption,
    MaskOption,
    OnIllegalOption,
    SeedOption,
    TableSeedsOption,
    ThreadsOption,
    json_head,
)

_FOR_AGENTS = (
    *("game", "opponent", "games", "opening_moves", "worst", "seed"),
    *("encoding", "mask_in_observation", "on_illegal"),
)


def command(
    context: typer.Context,
    subject: Annotated[
        str,
        typer.Argument(metavar="AGENT|FILE", help="An agent, such as minimax:6, or an OGN file."),
    ],
    game: GameOption = "oware",
    opponent: Annotated[
        str, typer.Option(metavar="AGENT", help="Whom the agent plays.")
    ] = "minimax:4",
    games: Annotated[int, typer.Option(help="How many games, in seat-swapped pairs.")] = 200,
    opening_moves: Annotated[int, typer.Option(help="Random moves that start each pair.")] = 4,
    worst: Annotated[int, typer.Option(help="How many of the worst positions to list.")] = 5,
    seed: SeedOption = 0,
    encoding: EncodingOption = "onehot",
    mask_in_observation: MaskOption = False,
    on_illegal: OnIllegalOption = "forfeit",
    threads: ThreadsOption = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="FILE", help="Write the records with mistakes as comments."
        ),
    ] = None,
    force: ForceOption = False,
    table_seeds: TableSeedsOption = None,
    estimate_nodes: Annotated[
        int, typer.Option(help="The engine's budget for a position that cannot be solved.")
    ] = 20_000,
    as_json: JsonOption = False,
) -> None:
    """Find the mistakes of an agent, or of the games in a file.

    Verdicts are exact for Awari, Kalah and Oware's endgames, and labelled estimates elsewhere.
    """
    from oware_agents.exact import measure_mistakes
    from oware_cli.mistakes import analyse_records, print_report, report_json
    from oware_env._support.threads import checked_threads, using_threads

    judging: dict[str, Any] = {"table_seeds": table_seeds, "estimate_nodes": estimate_nodes}
    if _is_a_file(subject):
        for option in _FOR_AGENTS:
            if getattr(context.get_parameter_source(option), "name", "") == "COMMANDLINE":
                name = option.replace("_", "-")
                raise ValueError(f"--{name} is for analysing an agent, and {subject} is a file")
        with using_threads(checked_threads(threads)):
            analyse_records(Path(subject), output, force, as_json, judging)
        return
    if output is not None:
        raise ValueError(f"--out is for analysing a file, and there is no file {subject}")
    playing: dict[str, Any] = {"games": games, "opening_moves": opening_moves, "seed": seed}
    report = measure_mistakes(
        subject,
        game,
        opponent,
        encoding=encoding,
        mask_in_observation=mask_in_observation,
        on_illegal=on_illegal,
        threads=threads,
        worst=worst,
        progress=True,
        **playing,
        **judging,
    )
    if as_json:
        print(json.dumps(json_head("analyse") | report_json(report) | playing | judging, indent=2))
    else:
        print_report(report, estimate_nodes)
    for warning in report.warnings:
        warn(warning)


def _is_a_file(subject: str) -> bool:
    """An agent's name wins over a file that happens to share it."""
    from oware_env._support.plugins import agent_factories, is_saved_model

    if subject.partition(":")[0] in agent_factories() or is_saved_model(subject):
        return False
    return Path(subject).exists() or (":" not in subject and not subject.isidentifier())
