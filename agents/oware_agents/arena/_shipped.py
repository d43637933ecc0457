"""Where the arena's shipped ladders and starts are."""

import re
from pathlib import Path

from oware_env import Game


def shipped(folder: str, game: Game, suffix: str = "") -> Path:
    """The file for exactly these rules, which need not exist. Windows allows no colon in a name."""
    return Path(__file__).with_name(folder) / f"{re.sub('[:,=]', '-', str(game))}{suffix}.json"
