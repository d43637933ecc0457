"""Where the pickles of release 0.1 look for the games."""

from oware_env._core.game import Awari, Kalah, Oware

__all__ = ["Awari", "Kalah", "Oware"]
