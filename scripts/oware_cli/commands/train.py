"""`oware train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from oware_cli.options import GAME_HELP

CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}


def command(
    context: typer.Context,
    game: Annotated[
        str | None, typer.Option("--game", "-g", metavar="GAME", help=GAME_HELP)
    ] = None,
    algo: Annotated[str | None, typer.Option(metavar="NAME", help="ppo (default) or zero.")] = None,
    steps: Annotated[str | None, typer.Option(metavar="N", help="How long to train: 5e6.")] = None,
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

    Every setting that --show-settings lists is also a flag, as in --learning-rate 3e-4. The run
    folder gets the settings, the versions, a checkpoint, TensorBoard logs, a learning curve and
    the model. Ctrl-C saves.
    """
    from oware_agents import training
    from oware_agents.training._loop import settings_for
    from oware_agents.training._settings import read_toml

    named = {"game": game, "algo": algo, "steps": steps, "seed": seed}
    given = read_toml(config) if config else {}
    given |= {name: value for name, value in named.items() if value is not None}
    given |= _other_flags(context.args)
    if resume and (given or out or show_settings):
        raise ValueError("--resume goes on with the run's own settings, and takes no others")
    chosen = given.pop("algo", "ppo")
    settings = settings_for(chosen, given)
    if show_settings:
        print(f'algo = "{chosen}"\n{settings.as_toml()}')
        return
    folder = training.resume(resume) if resume else training.train(chosen, out, **given)
    _report(folder, evaluate)


def _other_flags(words: list[str]) -> dict[str, Any]:
    """Read `--name value`, `--name=value`, `--name a b`, `--name` and `--no-name`."""
    flags: dict[str, list[str]] = {}
    for word in words:
        if word.startswith("--"):
            name, _, value = word[2:].partition("=")
            values = flags.setdefault(name, [])
            values += [value] if value else []
        elif flags:
            values.append(word)
        else:
            raise ValueError(f"unexpected argument {word!r}: settings are flags, as in --steps 5e6")
    switches = {name: not name.startswith("no-") for name, listed in flags.items() if not listed}
    return {name.removeprefix("no-"): on for name, on in switches.items()} | {
        name: listed if len(listed) > 1 else listed[0] for name, listed in flags.items() if listed
    }


def _report(folder: Path, evaluate: bool) -> None:
    from oware_agents.training._run import Run
    from oware_agents.training._shared import scored

    algo, settings = Run(folder).recorded()
    # A bare "zero:42" would be the shipped network, searching.
    agent = f"{algo}:{'./' * str(folder).lstrip('-')[:1].isdigit()}{folder}"
    if evaluate:
        # Not the seed of the learning curve, so these openings are fresh.
        print(scored(agent, settings["game"], ["minimax:1-6"], 1000, seed=settings["seed"] + 1))
    print(f"The agent is {agent}")
    if (folder / "curve.png").exists():
        print(f"The learning curve is {folder / 'curve.png'}")
