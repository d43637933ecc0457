"""`oware label`"""

import shutil
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Annotated

import typer

from oware_cli.options import (
    ForceOption,
    GameArgument,
    MaskOption,
    SeedOption,
    TableSeedsOption,
    ThreadsOption,
)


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
    mask_in_observation: MaskOption = False,
    threads: ThreadsOption = None,
    seed: SeedOption = 0,
    table_seeds: TableSeedsOption = None,
    force: ForceOption = False,
) -> None:
    """Export positions with every move's true result."""
    from oware_agents.exact import export_labels
    from oware_cli.inputs import agent_files
    from oware_env._support.outputs import Output, check_outputs
    from oware_env._support.seals import blank_seal, sealing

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
