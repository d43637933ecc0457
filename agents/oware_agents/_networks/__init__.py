"""Trained networks: their files, compiled inference, and the search tree over them."""

from oware_agents._networks.network import save_network
from oware_agents._networks.runs import is_run, recorded
from oware_agents._networks.sources import model_file, read_network

__all__ = ["is_run", "model_file", "read_network", "recorded", "save_network"]
