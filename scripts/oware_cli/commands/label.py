"""`oware label`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from oware_cli.options import GameArgument, SeedOption, TableSeedsOption


def command(
    game: GameArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The .npz file to write.")],
    positions: Annotated[int, typer.Option(help="How many distinct positions.")] = 10_000,
    agent: Annotated[
        str, typer.Option("--agent", metavar="AGENT", help="Whose games they come from.")
    ] = "minimax:2",
    exploration: Annotated[float, typer.Option(help="The share of random moves.")] = 0.25,
    encoding: Annotated[
        str, typer.Option(help="For the file and your own function: onehot, counts or planes.")
    ] = "onehot",
    seed: SeedOption = 0,
    table_seeds: TableSeedsOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file.")] = False,
) -> None:
    """Export positions with every move's true result."""
    from oware_agents.exact import export_labels
    from oware_env._support.files import check_output

    check_output(file, force)
    export_labels(
        file,
        game,
        positions,
        agent=agent,
        exploration=exploration,
        encoding=encoding,
        seed=seed,
        table_seeds=table_seeds,
        progress=True,
    )
    print(f"Wrote {positions:,} positions to {file}.", file=sys.stderr)
