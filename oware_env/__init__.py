"""Oware, Awari and Kalah as PettingZoo and Gymnasium environments."""

from oware_env import awari_v0, kalah_v0, oware_v0
from oware_env._envs.batch import Batch, BatchStep
from oware_env._envs.registration import register as _register
from oware_env._game import Awari, Game, Kalah, Oware, make_game
from oware_env._state import IllegalMoveError, Outcome, State, Termination

__all__ = [
    "Awari",
    "Batch",
    "BatchStep",
    "Game",
    "IllegalMoveError",
    "Kalah",
    "Outcome",
    "Oware",
    "State",
    "Termination",
    "awari_v0",
    "kalah_v0",
    "make_game",
    "oware_v0",
]

_register()
