"""Turning an agent's name, or anything else that can play, into an agent."""

import importlib
import inspect
from pathlib import Path
from typing import Any

from oware_env._agents.adapters import adapt
from oware_env._agents.agent import Agent
from oware_env._core.encodings import encoding_named
from oware_env._core.game import Game, make_game
from oware_env._support.checks import InputTypeError, checked_seed, flag, shown, suggestion, unknown
from oware_env._support.plugins import agent_factories, is_saved_model, path_as_name


def make_agent(
    agent: Any,
    game: Game | str,
    seed: int | None = None,
    *,
    encoding: str = "onehot",
    mask_in_observation: bool = False,
) -> Agent:
    """An agent for `game`, from a name such as "minimax:6" or "my_module:my_function".

    An object with `act(state)`, a Stable-Baselines3 model, or a function
    `(observation, mask) -> action` is accepted too. `encoding` and `mask_in_observation` say
    what a function is shown.
    """
    game, seed = make_game(game), checked_seed(seed)
    encoding_named(encoding)
    in_dict = flag("mask_in_observation", mask_in_observation)
    form: dict[str, Any] = {"encoding": encoding, "mask_in_observation": in_dict}
    if not isinstance(agent := path_as_name(agent), str):
        return adapt(agent, game, seed, None, **form)
    name = agent.strip()
    family, colon, argument = name.partition(":")
    if entry := agent_factories().get(family) or agent_factories().get(family.lower()):
        factory = entry.load()
        options = {key: form[key] for key in form.keys() & inspect.signature(factory).parameters}
        return adapt(
            factory(argument if colon else None, game, seed, **options), game, seed, name, **form
        )
    if is_saved_model(name):
        return make_agent(f"ppo:{name}", game, seed)
    if all(part.isidentifier() for part in (*family.split("."), *argument.split("."))):
        return adapt(_imported(family, argument), game, seed, name, **form)
    raise _unknown_agent(name)


def _imported(module: str, attribute: str) -> Any:
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if f"{module}.".startswith(f"{error.name}."):
            raise _unknown_agent(f"{module}:{attribute}") from None
        raise
    for part in attribute.split("."):
        if not hasattr(found, part):
            hint = suggestion(part, [name for name in dir(found) if not name.startswith("_")])
            raise InputTypeError(f"the module {module!r} has no {attribute!r} to play{hint}")
        found = getattr(found, part)
    return found


def _unknown_agent(name: str) -> ValueError:
    """The likeliest reading of the name says what is wrong with it."""
    module, _, attribute = name.partition(":")
    families = sorted(agent_factories())
    if module.endswith(".py"):
        why = (
            f"name the module and not its file, as in {Path(module).stem}:{attribute or 'FUNCTION'}"
        )
    elif Path(module).name != module:
        why = "there is no such run folder or model"
    elif attribute.isidentifier() and not suggestion(module, families):
        why = f"Python finds no module {shown(module)}"
    elif not attribute and "." in module:
        why = f"a function is named with a colon, as in {':'.join(module.rsplit('.', 1))}"
    else:
        return ValueError(unknown("agent", name, [*families, "MODULE:FUNCTION"]))
    return ValueError(f"unknown agent {shown(name)}: {why}")
