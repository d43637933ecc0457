"""Trained networks: their files, compiled inference, and the search tree over them."""

from oware_agents._networks.network import save_network
from oware_agents._networks.sources import is_run, model_file, read_network, recorded

__all__ = ["is_run", "model_file", "read_network", "recorded", "save_network"]
