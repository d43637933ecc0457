"""The rules for one position, as kernels that Python can call."""

from oware_env._support.jit import kernel, kernel_with
from oware_env.kernels import rules as game_rules
from oware_env.kernels.bits import Position


@kernel_with(nogil=False)  # Releasing the GIL would take longer than the move.
def play(position: Position, action: int, rules: int) -> tuple[Position, int]:
    """The position after a legal move, and the move set open there."""
    after = game_rules.play(position, action, rules)
    return after, game_rules.legal_moves(after, rules)


@kernel
def settle(own: int, other: int, turn: int, quiet: int, rules: int) -> tuple[Position, int]:
    position = game_rules.settle(own, other, turn, quiet, rules)
    return position, game_rules.legal_moves(position, rules)
