"""Commands that make policies, and data to train them on: train, export, dataset."""

import warnings
from pathlib import Path
from typing import Annotated, Any
from zipfile import is_zipfile

import typer
from typer.core import TyperCommand

from oware_cli.console import warn
from oware_cli.options import (
    GAME_HELP,
    ForceOption,
    GameOption,
    MaskOption,
    SeedOption,
    ThreadsOption,
    agent_files,
)


class TrainCommand(TyperCommand):
    """Leaves the settings' flags to `training`, which is too slow to import for every command."""

    allow_extra_args = ignore_unknown_options = True

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        from oware_agents.training import flags_help

        own = [flag for parameter in self.params for flag in parameter.opts]
        with formatter.section("Settings"):
            formatter.write_dl([row for row in flags_help() if row[0] not in own])


def train_command(
    context: typer.Context,
    game: Annotated[
        str | None, typer.Option("--game", "-g", metavar="GAME", help=GAME_HELP)
    ] = None,
    algo: Annotated[str | None, typer.Option(metavar="NAME", help="ppo (default) or zero.")] = None,
    steps: Annotated[
        str | None, typer.Option(metavar="N", help="How long to train, as in 2e6.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Seeds the network and the games.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="A new folder for the run; by default, one under runs/."
        ),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A TOML file of settings. Flags override it."),
    ] = None,
    resume: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Go on with the run in this folder, from its checkpoint."
        ),
    ] = None,
    show_settings: Annotated[
        bool, typer.Option("--show-settings", help="Print every setting as TOML, and stop.")
    ] = False,
    evaluate: Annotated[
        bool, typer.Option(help="Finish with a table of results against minimax:1-6.")
    ] = True,
) -> None:
    """Train a policy by self-play, with PPO or AlphaZero.

    The run folder gets the settings, the versions, a checkpoint, TensorBoard logs, a learning curve
    and the model. Ctrl-C saves. Each setting below is a flag, as in --learning-rate 3e-4.
    --show-settings prints their defaults. Those marked ppo or zero are for that --algo.
    """
    from oware_agents import training

    given = training.read_toml(config) if config else {}
    named = {"game": game, "algo": algo, "steps": steps, "seed": seed}
    given |= {name: value for name, value in named.items() if value is not None}
    given |= training.read_flags(context.args)
    if resume and (given or out or show_settings):
        raise ValueError("--resume goes on with the run's own settings, and takes no others")
    chosen = training.algorithm_named(given.pop("algo", "ppo"))
    settings = training.settings_for(chosen, given)
    if show_settings:
        print(f'algo = "{chosen}"\n{settings.as_toml()}')
        return
    folder = training.resume(resume) if resume else training.train(chosen, out, **given)
    _report_run(folder, evaluate)


def _report_run(folder: Path, evaluate: bool) -> None:
    from oware_agents._networks import recorded
    from oware_agents.training import scored

    algo, settings = recorded(folder)
    agent = f"{algo}:{folder}"
    if str(folder).lstrip("-")[:1].isdigit():  # "zero:42" would be the shipped network, searching.
        agent = f"{algo}:./{folder}"
    if evaluate:
        # Not the seed of the learning curve, so these openings are fresh.
        print(scored(agent, settings["game"], ["minimax:1-6"], 1000, seed=settings["seed"] + 1))
    print(f"The agent is {agent}")
    if (folder / "curve.png").exists():
        print(f"The learning curve is {folder / 'curve.png'}")


def export_command(
    run: Annotated[
        Path,
        typer.Argument(
            metavar="RUN", help="A run folder of `oware train`, or an SB3 model's .zip."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="FILE", help="The file to write; by default, RUN.safetensors."
        ),
    ] = None,
    game: Annotated[
        str | None,
        typer.Option("--game", "-g", metavar="GAME", help="The game that a .zip model plays."),
    ] = None,
    force: ForceOption = False,
) -> None:
    """Save a policy as weights that play without torch.

    The file states its game, rules and encoding. Play it as ppo:FILE or zero:FILE.
    """
    from oware_agents._networks import is_run, model_file, read_network, save_network
    from oware_env import make_game
    from oware_env._support.outputs import Output, check_outputs

    source = model_file(run)
    network = read_network(run, None if game is None else make_game(game))
    out = out or _beside(source if ".zip+" in str(run) else run)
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
    inputs[source] = "the model itself"
    if source.name == "model.zip" and is_run(source.parent):
        # Its run may play from a copy of these weights.
        played = model_file(source.parent)
        if played != source and out.resolve() == played.resolve():
            print(f"{out} holds these weights already. It plays {network.game} as ppo:{out}")
            return
        inputs[played] = "the model itself"
    check_outputs([output], inputs, force)
    with output.claimed() as out:
        save_network(network, out)
    size = f"{out.stat().st_size / 1000:,.0f} kB"
    print(f"Wrote {out} ({size}). It plays {network.game} as {network.agent}:{out}")


def _beside(run: Path) -> Path:
    run = run.resolve() if run.name in ("", "..") else run
    stem = run.name.removesuffix(".zip").removesuffix(".safetensors")
    return run.with_name(f"{stem}.safetensors")


def dataset_command(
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
        int, typer.Option(metavar="N", help="Random moves that start each game.")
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
