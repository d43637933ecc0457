"""`oware export`."""

from pathlib import Path
from typing import Annotated
from zipfile import is_zipfile

import typer

from oware_cli.options import ForceOption


def command(
    run: Annotated[
        Path,
        typer.Argument(
            metavar="RUN", help="A run folder of `oware train`, or an SB3 model's .zip."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="The file to write; by default, RUN.safetensors."),
    ] = None,
    game: Annotated[
        str | None,
        typer.Option("--game", "-g", metavar="GAME", help="The game of a .zip, which cannot say."),
    ] = None,
    force: ForceOption = False,
) -> None:
    """Save a policy as weights that play without torch.

    The file states its game, rules and encoding. Play it as ppo:FILE or zero:FILE.
    """
    from oware_agents._networks import model_file, read_network, save_network
    from oware_cli.inputs import agent_files
    from oware_env import make_game
    from oware_env._support.outputs import Output, check_outputs

    source = model_file(run)
    network = read_network(run, None if game is None else make_game(game))
    out = (out or _beside(source if ".zip+" in str(run) else run.expanduser())).expanduser()
    if out.suffix == ".zip":
        raise ValueError(f"{out} would be taken for an SB3 model: end its name in .safetensors")

    def holds_the_same_weights(file: Path) -> bool:
        try:
            # Reading a zip would run code from it.
            return not is_zipfile(file) and read_network(file).digest() == network.digest()
        except ValueError:
            return False

    # Other weights may be all that is left of a run that has been trained further.
    output = Output(out, holds_the_same_weights, "does not hold these weights")
    files = agent_files([str(run)]).items()  # An earlier export in the run folder is no input.
    inputs = {file: what for file, what in files if file.suffix != ".safetensors"}
    check_outputs([output], inputs | {source: "the model itself"}, force)
    with output.claimed() as out:
        save_network(network, out)
    size = f"{out.stat().st_size / 1000:,.0f} kB"
    print(f"Wrote {out} ({size}). It plays {network.game} as {network.agent}:{out}")


def _beside(run: Path) -> Path:
    run = run.resolve() if run.name in ("", "..") else run
    stem = run.name.removesuffix(".zip").removesuffix(".safetensors")
    return run.with_name(f"{stem}.safetensors")
