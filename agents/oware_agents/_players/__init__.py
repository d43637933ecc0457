"""The built-in agents. The entry points in pyproject.toml say which file serves each name."""

from oware_agents._players.minimax import MAX_DEPTH
from oware_agents._players.uci_host import Host

__all__ = ["MAX_DEPTH", "Host"]
