"""Commands that use perfect play: solve, table, analyse, label."""

import json
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Annotated, Any

import typer

from oware_cli.console import warn
from oware_cli.options import (
    EncodingOption,
    ForceOption,
    GameArgument,
    GameOption,
    JsonOption,
    MaskOption,
    OnIllegalOption,
    SeedOption,
    TableSeedsOption,
    ThreadsOption,
    agent_files,
    json_head,
)

_MOST_SEEDS_FOR_ALL = 40


def solve_command(
    game: GameArgument,
    position: Annotated[
        str | None,
        typer.Argument(
            metavar="POSITION",
            help="The seeds in each pit and both stores, then S or N to move, joined by hyphens. "
            "The default is the start.",
        ),
    ] = None,
    margins: Annotated[
        str | None,
        typer.Option(
            metavar="none|best|all",
            help="Kalah only: the moves whose final lead in seeds to find. More take longer.",
            show_default=f"all up to {_MOST_SEEDS_FOR_ALL} seeds on the board, else best",
        ),
    ] = None,
    table_seeds: TableSeedsOption = None,
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give the result of perfect play, for each move."""
    from oware_agents.exact import RESULT_WORDS, solve
    from oware_env import Kalah, make_game
    from oware_env.notation import SIDES, move_letter
    from oware_env.pictures import text as board_text

    rules = make_game(game)
    state = rules.initial_state() if position is None else rules.position(position)
    if margins is None:
        affordable = "all" if sum(state.board) <= _MOST_SEEDS_FOR_ALL else "best"
        margins = affordable if isinstance(rules, Kalah) else "none"
    found = solve(state, margins=margins, table_seeds=table_seeds, threads=threads, progress=True)
    if as_json:
        about = {"game": str(rules), "position": str(state), "turn": state.turn, "over": state.over}
        answer = vars(found) | {"best_moves": found.best_moves}
        print(json.dumps(json_head("solve") | about | answer, indent=2))
        return

    by = f" by {abs(found.margin)}" if found.margin else ""
    winner = SIDES[state.turn if found.result > 0 else 1 - state.turn]
    verdict = f"{winner} wins{by}" if found.result else "it is a draw"
    print(f"{rules}  {state}\n\n{board_text(state)}\n")
    if state.over:
        print(f"The game is over: {verdict}.")
        return
    print(f"With perfect play {verdict}. {SIDES[state.turn]}'s moves:\n")
    print("Move  Action  Result  Margin" if found.margins else "Move  Action  Result")
    for action, value in found.values.items():
        line = f"{move_letter(state.turn, action):<6}{action:<8}{RESULT_WORDS[value]:<6}"
        if action in found.margins:
            line += f"{found.margins[action]:+8}" if found.margins[action] else f"{0:8}"
        if action in found.best_moves:
            line += "  best"
        print(line.rstrip())


def table_command(game: GameArgument, table_seeds: TableSeedsOption = None) -> None:
    """Build or check an endgame table, and print its path."""
    from oware_agents.exact import build_table

    print(build_table(game, table_seeds))


_FOR_AGENTS = (
    *("game", "opponent", "games", "opening_moves", "worst", "seed"),
    *("encoding", "mask_in_observation", "on_illegal"),
)


def analyse_command(
    context: typer.Context,
    subject: Annotated[
        str,
        typer.Argument(metavar="AGENT|FILE", help="An agent, such as minimax:6, or an OGN file."),
    ],
    game: GameOption = "oware",
    opponent: Annotated[
        str, typer.Option(metavar="AGENT", help="Whom the agent plays.")
    ] = "minimax:4",
    games: Annotated[
        int, typer.Option(metavar="N", help="How many games, in seat-swapped pairs.")
    ] = 200,
    opening_moves: Annotated[
        int, typer.Option(metavar="N", help="Random moves that start each pair.")
    ] = 4,
    worst: Annotated[
        int, typer.Option(metavar="N", help="How many of the worst positions to list.")
    ] = 5,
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
        int, typer.Option(metavar="N", help="Nodes to search in a position that cannot be solved.")
    ] = 20_000,
    as_json: JsonOption = False,
) -> None:
    """Which moves were mistakes? For an agent, or for saved games.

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


def label_command(
    game: GameArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The .npz file to write.")],
    positions: Annotated[
        int, typer.Option(metavar="N", help="How many distinct positions.")
    ] = 10_000,
    agent: Annotated[
        str, typer.Option("--agent", metavar="AGENT", help="Whose games they come from.")
    ] = "minimax:2",
    exploration: Annotated[
        float, typer.Option(metavar="P", help="The share of random moves in those games.")
    ] = 0.25,
    encoding: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="For the file and your own function: onehot, counts or planes."
        ),
    ] = "onehot",
    mask_in_observation: MaskOption = False,
    threads: ThreadsOption = None,
    seed: SeedOption = 0,
    table_seeds: TableSeedsOption = None,
    force: ForceOption = False,
) -> None:
    """Save positions with every move's true result, as training data."""
    from oware_agents.exact import export_labels
    from oware_env._support.outputs import Output, blank_seal, check_outputs, sealing

    if file.suffix != ".npz":
        raise ValueError(f"the labels need a file name that ends in .npz, not {file}")
    output = Output(file, "labels")
    check_outputs([output], agent_files([agent]), force)
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder) / file.name
        export_labels(
            draft,
            game,
            positions,
            agent=agent,
            exploration=exploration,
            encoding=encoding,
            mask_in_observation=mask_in_observation,
            threads=threads,
            seed=seed,
            table_seeds=table_seeds,
            progress=True,
        )
        with zipfile.ZipFile(draft, "a") as archive:
            archive.comment = blank_seal("labels").encode()
        with output.claimed() as file, sealing(file) as scratch:
            shutil.copyfile(draft, scratch)
    print(f"Wrote {positions:,} positions to {file}.", file=sys.stderr)
