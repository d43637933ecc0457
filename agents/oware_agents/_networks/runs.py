"""Reading what a run folder says of itself."""

import json
from pathlib import Path
from typing import Any

import gymnasium

from oware_env import make_game
from oware_env._support.formats import check_version

FORMAT = 1
SETTINGS_FILE = "settings.json"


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


def zoo_game(settings: Path) -> str | None:
    """The name of the game that an rl-zoo3 run played, if its environment is registered here."""
    for spec in gymnasium.registry.values():
        if spec.id.replace("/", "-") == settings.name and "game" in spec.kwargs:
            return make_game(spec.kwargs["game"]).name
    return None
