"""Players, moves and positions as OGN and UCI write them."""

from oware_env._core import notation as _notation
from oware_env._core.notation import move_letter, read_move
from oware_env._core.state import portable_text

__all__ = ["SIDES", "move_letter", "portable_text", "read_move"]

SIDES = _notation.SIDES
"""The names of player 0 and player 1."""
