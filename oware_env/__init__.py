"""Oware, Awari and Kalah as PettingZoo and Gymnasium environments."""

from oware_env import awari_v0, kalah_v0, oware_v0
from oware_env._agents.agent import Agent
from oware_env._agents.names import make_agent
from oware_env._agents.policy import Policy
from oware_env._agents.view import View
from oware_env._core.game import Awari, Game, Kalah, Oware, make_game
from oware_env._core.state import IllegalMoveError, Outcome, State, Termination
from oware_env._core.states import States
from oware_env._envs.advantages import advantages
from oware_env._envs.aec import GameAECEnv
from oware_env._envs.batch import Batch, BatchStep
from oware_env._envs.gym import GameEnv
from oware_env._envs.registration import register, register_aec
from oware_env._envs.registration import register_ours as _register_ours
from oware_env._envs.vector import GameVectorEnv
from oware_env.kernels.compiled_moves import CompiledMove

__all__ = [
    "Agent",
    "Awari",
    "Batch",
    "BatchStep",
    "CompiledMove",
    "Game",
    "GameAECEnv",
    "GameEnv",
    "GameVectorEnv",
    "IllegalMoveError",
    "Kalah",
    "Outcome",
    "Oware",
    "Policy",
    "State",
    "States",
    "Termination",
    "View",
    "advantages",
    "awari_v0",
    "kalah_v0",
    "make_agent",
    "make_game",
    "oware_v0",
    "register",
    "register_aec",
]

# Pickles then name these where users import them, however the modules inside are arranged.
for _kind in Oware, Awari, Kalah, State, States, Outcome, Termination:
    _kind.__module__ = __name__

_register_ours()
