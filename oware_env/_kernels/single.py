"""The rules for one position, as kernels that Python can call."""

from oware_env._kernels import rules as game_rules
from oware_env._kernels.bits import (
    REPETITION,
    Position,
    other_side,
    own_side,
    quiet_of,
    turn_of,
)
from oware_env._kernels.jit import kernel, kernel_with


@kernel_with(nogil=False)  # Releasing the GIL would take longer than the move.
def play(position: Position, action: int, rules: int) -> tuple[Position, int]:
    """The position after a legal move, and the move set open there."""
    after = game_rules.play(position, action, rules)
    return after, game_rules.legal_moves(after, rules)


@kernel
def settle(own: int, other: int, turn: int, quiet: int, rules: int) -> tuple[Position, int]:
    position = game_rules.settle(own, other, turn, quiet, rules)
    return position, game_rules.legal_moves(position, rules)


@kernel
def legal_moves(position: Position, rules: int) -> int:
    return game_rules.legal_moves(position, rules)


def ended_by_repetition(position: Position) -> Position:
    return game_rules.ended_with_sweep(
        own_side(position), other_side(position), turn_of(position), quiet_of(position), REPETITION
    )
