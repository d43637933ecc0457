"""Oware, Awari and Kalah as PettingZoo and Gymnasium environments."""

from oware_env._game import Awari, Game, Kalah, Oware, make_game
from oware_env._state import IllegalMoveError, Outcome, State, Termination

__all__ = [
    "Awari",
    "Game",
    "IllegalMoveError",
    "Kalah",
    "Outcome",
    "Oware",
    "State",
    "Termination",
    "make_game",
]
