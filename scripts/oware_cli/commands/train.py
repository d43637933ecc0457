"""`oware train`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from oware_cli.options import GAME_HELP


class Command(TyperCommand):
    """Leaves the settings' flags to `training`, which is too slow to import for every command."""

    allow_extra_args = ignore_unknown_options = True

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        from oware_agents.training import flags_help

        own = [flag for parameter in self.params for flag in parameter.opts]
        with formatter.section("Settings"):
            formatter.write_dl([row for row in flags_help() if row[0] not in own])


def command(
    context: typer.Context,
    game: Annotated[
        str | None, typer.Option("--game", "-g", metavar="GAME", help=GAME_HELP)
    ] = None,
    algo: Annotated[str | None, typer.Option(metavar="NAME", help="ppo (default) or zero.")] = None,
    steps: Annotated[
        str | None, typer.Option(metavar="N", help="How long to train, as in 2e6.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Seeds the network and the games.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="A new folder for the run; by default, one under runs/.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="A TOML file of settings. Flags override it.")
    ] = None,
    resume: Annotated[
        Path | None, typer.Option(help="Go on with the run in this folder, from its checkpoint.")
    ] = None,
    show_settings: Annotated[
        bool, typer.Option("--show-settings", help="Print every setting as TOML, and stop.")
    ] = False,
    evaluate: Annotated[
        bool, typer.Option(help="Finish with a table of results against depths 1 to 6.")
    ] = True,
) -> None:
    """Train a policy with PPO or AlphaZero.

    The run folder gets the settings, the versions, a checkpoint, TensorBoard logs, a learning curve
    and the model. Ctrl-C saves. Each setting below is a flag, as in --learning-rate 3e-4.
    --show-settings prints their defaults.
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
    _report(folder, evaluate)


def _report(folder: Path, evaluate: bool) -> None:
    from oware_agents._networks import recorded
    from oware_agents.training import scored

    algo, settings = recorded(folder)
    # A bare "zero:42" would be the shipped network, searching.
    agent = f"{algo}:{'./' * str(folder).lstrip('-')[:1].isdigit()}{folder}"
    if evaluate:
        # Not the seed of the learning curve, so these openings are fresh.
        print(scored(agent, settings["game"], ["minimax:1-6"], 1000, seed=settings["seed"] + 1))
    print(f"The agent is {agent}")
    if (folder / "curve.png").exists():
        print(f"The learning curve is {folder / 'curve.png'}")
