"""Reading what a run folder says of itself."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import gymnasium

from oware_env import Game, make_game
from oware_env._support.checks import require
from oware_env._support.formats import check_version

FORMAT = 1
SETTINGS_FILE = "settings.json"
_PYTHON_TAG = "tag:yaml.org,2002:python/"


def is_run(folder: Path) -> bool:
    # A user's own folder may hold a settings.json that has nothing to do with us.
    settings = folder / SETTINGS_FILE
    return settings.is_file() and b'"oware-env"' in settings.read_bytes()


def recorded(folder: Path) -> tuple[str, dict[str, Any]]:
    """The algorithm and the settings that the run was started with."""
    if not (path := folder / SETTINGS_FILE).is_file():
        raise FileNotFoundError(f"{folder} is not a run folder: it has no {SETTINGS_FILE}")
    try:
        record = json.loads(path.read_bytes())
        check_version(path, record["format"], FORMAT)
        return record["algo"], dict(record["settings"])
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from None


def zoo_settings(folder: Path) -> Path | None:
    """In a run folder of rl-zoo3, the folder of settings, which is named after the environment."""
    return next((file.parent for file in sorted(folder.glob("*/args.yml"))), None)


def zoo_game(settings: Path) -> Game | None:
    """The game that an rl-zoo3 run played, if its settings and the IDs registered here tell."""
    specs = gymnasium.registry.values()
    spec = next((spec for spec in specs if spec.id.replace("/", "-") == settings.name), None)
    if spec is None or "game" not in spec.kwargs:
        return None
    given = _env_kwargs(settings / "args.yml") or _env_kwargs(settings / "config.yml")
    options = spec.kwargs | given
    try:
        game = make_game(options["game"])
        rules = {field.name for field in dataclasses.fields(game)} & options.keys()
        return make_game(game, **{rule: options[rule] for rule in rules})
    except ValueError:  # It was given a Python object, which is not read.
        return None


def _env_kwargs(path: Path) -> dict[str, Any]:
    """rl-zoo3 dumps Python objects. This reads its ordered dicts, and runs no code."""
    yaml = require("yaml", "train")

    def ordered_dict(loader: Any, node: Any) -> dict[str, Any]:
        return dict(*loader.construct_sequence(node, deep=True))

    loader: Any = type("Loader", (yaml.SafeLoader,), {})
    loader.add_constructor(f"{_PYTHON_TAG}object/apply:collections.OrderedDict", ordered_dict)
    loader.add_multi_constructor(_PYTHON_TAG, lambda *_: object())
    if not path.is_file():
        return {}
    try:
        return dict((yaml.load(path.read_bytes(), loader) or {}).get("env_kwargs") or {})
    except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {' '.join(str(error).split())}") from None
