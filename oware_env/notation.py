"""Players, moves and positions as OGN and UCI write them.

`SIDES` is `("South", "North")`: the names of player 0 and player 1.
"""

from oware_env._core.notation import SIDES, move_letter, read_move
from oware_env._core.state import portable_text

__all__ = ["SIDES", "move_letter", "portable_text", "read_move"]
