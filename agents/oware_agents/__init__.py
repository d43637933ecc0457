"""Baselines, searches, exact solvers and learners for oware-env, and the arena that rates them."""

from oware_agents._league import League
from oware_agents._players.minimax.agent import Minimax
from oware_agents._search import Analysis
from oware_env import Agent, Policy, View, make_agent

__all__ = ["Agent", "Analysis", "League", "Minimax", "Policy", "View", "make_agent"]
