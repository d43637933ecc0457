"""Turning an agent's name, or anything else that can play, into an agent."""

import importlib
import importlib.util
import inspect
import sys
import traceback
from pathlib import Path
from typing import Any

from oware_env._agents.adapters import adapt
from oware_env._agents.agent import Agent
from oware_env._core.encodings import encoding_named
from oware_env._core.game import Game, make_game
from oware_env._support.checks import InputTypeError, checked_seed, flag, shown, suggestion, unknown
from oware_env._support.plugins import agent_factories, is_saved_model, path_as_name

_PYTHONS_OWN = {*sys.stdlib_module_names, "test"}


def make_agent(
    agent: Any,
    game: Game | str,
    seed: int | None = None,
    *,
    encoding: str = "onehot",
    mask_in_observation: bool = False,
) -> Agent:
    """Make an agent from anything that can play.

    A bare path must be a folder, or end in .zip, .pkl or .safetensors. Write "./mine" for a folder
    of one word. An object with several methods plays through its own `act_batch`, or else `act`, or
    else `choose`. It may set `clocked`, `remembers` and `seconds_a_move`, as an `Agent` does. A
    model with a `predict` of its own plays through that, and is refused if it has memory.

    Args:
        agent: A name such as "minimax:6" or "my_module:my_function", a model's path, an `Agent`,
            an object with `act`, `act_batch` or `choose`, a Stable-Baselines3 model, or a
            function `(observation, mask) -> action`.
        game: The game that it is to play, or its text.
        seed: For `act` and `act_batch`. Environments and matches bring their own.
        encoding: What a function is shown: "onehot", "counts" or "planes".
        mask_in_observation: Whether a function's observation is a dict that holds the mask too.

    Raises:
        ValueError: If the name is unknown, or the agent is for another game.
        FileNotFoundError: If it names a model that is not there.
    """
    game, seed = make_game(game), checked_seed(seed)
    encoding_named(encoding)
    in_dict = flag("mask_in_observation", mask_in_observation)
    form: dict[str, Any] = {"encoding": encoding, "mask_in_observation": in_dict}
    if not isinstance(agent := path_as_name(agent), str):
        return adapt(agent, game, seed, None, **form)
    name = agent.strip()
    try:
        return _named(name, game, seed, form)
    except Exception as error:
        _note_hidden_module(error, name)
        raise


def _named(name: str, game: Game, seed: int | None, form: dict[str, Any]) -> Agent:
    family, colon, argument = name.partition(":")
    if is_saved_model(name):
        family, colon, argument = "ppo", ":", name
        name = f"ppo:{name}"
    if entry := agent_factories().get(family) or agent_factories().get(family.lower()):
        factory = entry.load()
        options = {key: form[key] for key in form.keys() & inspect.signature(factory).parameters}
        player = factory(argument if colon else None, game, seed, **options)
    elif _names_an_attribute(name):
        player = _imported(family, argument)
    else:
        raise _unknown_agent(name)
    return adapt(player, game, seed, name, **form)


def _names_an_attribute(name: str) -> bool:
    module, _, attribute = name.partition(":")
    return all(part.isidentifier() for part in (*module.split("."), *attribute.split(".")))


def _note_hidden_module(error: Exception, name: str) -> None:
    """A module in the current folder is hidden by any agent or other module of the same name."""
    if not _names_an_attribute(name):
        return
    module = name.partition(":")[0]
    top = module.partition(".")[0]
    own = next(filter(Path.exists, [Path(f"{top}.py"), Path(top, "__init__.py")]), None)
    if own is None:
        return
    if module.lower() in agent_factories():
        error.add_note(f"the agent {module.lower()} came before your {own}: rename yours")
    elif (spec := importlib.util.find_spec(top)) and Path(spec.origin or "") != own.absolute():
        whose = "Python's own" if top in _PYTHONS_OWN else "another"
        error.add_note(f"{whose} module {top}, {spec.origin}, came before your {own}: rename yours")


def _imported(module: str, attribute: str) -> Any:
    try:
        found = importlib.import_module(module)
    except SystemExit as stop:
        error = ImportError(f"importing {module} ended the program, with status {stop.code!r}")
        error.add_note(_where_raised(stop, module))
        raise error from None
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise _unknown_agent(f"{module}:{attribute}") from None
        error.add_note(_where_raised(error, module))
        raise
    for part in attribute.split("."):
        if not hasattr(found, part):
            hint = suggestion(part, [name for name in dir(found) if not name.startswith("_")])
            raise InputTypeError(f"the module {module!r} has no {attribute!r} to play{hint}")
        found = getattr(found, part)
    return found


def _where_raised(error: BaseException, module: str) -> str:
    """The innermost line in the module's own folder, and so not one deep in a library."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"on importing {module}, at {error.filename}, line {error.lineno}"
    frames = traceback.extract_tb(error.__traceback__)
    folders = [Path(frame.filename).parent for frame in frames if frame.name == "<module>"]
    own = [frame for frame in frames if Path(frame.filename).parent in folders[:1]]
    if not own:
        return f"on importing {module}"
    return f"on importing {module}, at {own[-1].filename}, line {own[-1].lineno}"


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
