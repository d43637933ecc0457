"""`oware dataset`"""

import warnings
from typing import Annotated

import typer

from oware_cli.errors import warn
from oware_cli.options import GameOption, MaskOption, SeedOption, ThreadsOption


def command(
    name: Annotated[
        str, typer.Argument(metavar="ID", help="Minari's ID, such as oware/expert-v0.")
    ],
    game: GameOption = "oware",
    agent: Annotated[
        str, typer.Option("--agent", metavar="AGENT", help="Whose moves are recorded.")
    ] = "minimax:4",
    opponent: Annotated[str, typer.Option(metavar="AGENT", help="Whom it plays.")] = "minimax:2",
    games: Annotated[int, typer.Option(metavar="N", help="How many episodes.")] = 1000,
    opening_moves: Annotated[
        int, typer.Option(metavar="N", help="Random moves that start each.")
    ] = 4,
    encoding: Annotated[
        str, typer.Option(metavar="NAME", help="The observations: onehot, counts or planes.")
    ] = "onehot",
    mask_in_observation: MaskOption = False,
    exact_values: Annotated[
        bool, typer.Option(help="Store each move's true result where it is known.")
    ] = True,
    seed: SeedOption = 0,
    threads: ThreadsOption = None,
) -> None:
    """Save two agents' games as a Minari data set.

    It is for offline RL, and goes to Minari's folder, which MINARI_DATASETS_PATH moves.
    """
    from oware_agents.datasets import make_dataset

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_place, **_more: warn(str(message))
        dataset = make_dataset(
            name,
            game,
            agent,
            opponent,
            games=games,
            seed=seed,
            exact_values=exact_values,
            progress=True,
            threads=threads,
            opening_moves=opening_moves,
            encoding=encoding,
            mask_in_observation=mask_in_observation,
        )
    episodes = "1 episode" if games == 1 else f"{games:,} episodes"
    print(
        f"Wrote {episodes}, {dataset.total_steps:,} steps to {dataset.storage.data_path}. "
        f"Open it with minari.load_dataset({name!r})."
    )
