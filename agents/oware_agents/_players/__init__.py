"""A file or folder for each agent name. pyproject.toml gives each its entry point."""

from oware_agents._players.minimax import MAX_DEPTH
from oware_agents._players.uci.host import Host

__all__ = ["MAX_DEPTH", "Host"]
