"""Baselines, searches, exact solvers and learners for oware-env, and the arena that rates them."""

from oware_agents._analysis import Analysis
from oware_agents._minimax.agent import Minimax
from oware_env._agent import Agent
from oware_env._names import make_agent

__all__ = ["Agent", "Analysis", "Minimax", "make_agent"]
