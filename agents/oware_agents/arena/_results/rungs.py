"""The names of a ladder's rungs, and the families that they belong to."""

import re

from oware_agents._players.engine.memory import has_weights
from oware_env import Game, make_game

FAMILIES = ("minimax", "positional", "engine")

_RUNG = re.compile(
    r"random|perfect|(?:noisy:0\.\d\d?:)?(?:(minimax|positional):\d\d?|(engine):\d{1,7}nodes)",
    re.ASCII,
)


def is_rung(name: str) -> bool:
    return bool(_RUNG.fullmatch(name))


def family_of(rung: str) -> str | None:
    """A noisy rung has its agent's family, `random` is minimax at depth 0, `perfect` has none."""
    found = _RUNG.fullmatch("minimax:0" if rung == "random" else rung)
    return found and (found[1] or found[2])


def no_engine_family(game: Game | str) -> str | None:
    """Why the engine's rungs are not a family of their own in this game, if they are not."""
    game = make_game(game)
    if has_weights(game.rules):
        return None
    return f"it has no weights for {game.pits} pits, and plays by the positional score"


def depth_in(name: str) -> int | None:
    """The rung that an agent's name stands for, if any."""
    family, _, depth = name.partition(":")
    if family == "minimax" and depth.isascii() and depth.isdigit():
        return int(depth)
    return {"random": 0, "easy": 1, "ruthless": 6}.get(name)
