"""The names of the players and the letters of their moves, as OGN and UCI write them."""

from oware_env._core.game import why_illegal
from oware_env._core.state import IllegalMoveError, State
from oware_env._support.checks import shown, whole_number

SIDES = ("South", "North")
LETTERS = ("ABCDEF", "abcdef")
MOVES = {
    letter: (player, action)
    for player, row in enumerate(LETTERS)
    for action, letter in enumerate(row)
}


def move_letter(player: int, action: int) -> str:
    """The letter for an action: A-F for player 0's actions 0-5, and a-f for player 1's."""
    return LETTERS[whole_number("player", player, 0, 1)][whole_number("an action", action, 0, 5)]


def read_move(state: State, letter: str) -> int:
    """The action that a move's letter names.

    Args:
        state: The position in which it is played.
        letter: One of A-F for South, or a-f for North.

    Raises:
        IllegalMoveError: If it is not a legal move there. The message is just the reason.
    """
    if letter not in MOVES:
        south, north = (f"{row[0]}-{row[state.game.pits - 1]}" for row in LETTERS)
        raise IllegalMoveError(
            f"{shown(letter)} is not a move: South has {south} and North has {north}"
        )
    player, action = MOVES[letter]
    if player != state.turn and not state.over:
        row = LETTERS[state.turn][: state.game.pits]
        raise IllegalMoveError(f"it is {SIDES[state.turn]}'s turn ({row[0]}-{row[-1]})")
    if action not in state.game.legal_moves(state):
        raise IllegalMoveError(why_illegal(state, action))
    return action
