"""`oware export`."""

from pathlib import Path
from typing import Annotated

import typer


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
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Save a policy as weights that play without torch.

    The file states its game, rules and encoding. Play it as ppo:FILE or zero:FILE.
    """
    from oware_agents._networks import model_file, read_network, save_network
    from oware_env import make_game
    from oware_env._support.files import check_output

    source = model_file(run)
    network = read_network(run, None if game is None else make_game(game))
    out = (out or _beside(source if ".zip+" in str(run) else run.expanduser())).expanduser()
    if out.is_file() and out.samefile(source):
        raise ValueError(f"{out} is the model itself: choose another file with --out")
    if out.suffix == ".zip":
        raise ValueError(f"{out} would be taken for an SB3 model: end its name in .safetensors")
    check_output(out, force)
    save_network(network, out)
    size = f"{out.stat().st_size / 1000:,.0f} kB"
    print(f"Wrote {out} ({size}). It plays {network.game} as {network.agent}:{out}")


def _beside(run: Path) -> Path:
    run = run.resolve() if run.name in ("", "..") else run
    stem = run.name.removesuffix(".zip").removesuffix(".safetensors")
    return run.with_name(f"{stem}.safetensors")
