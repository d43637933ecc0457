"""Where the pickles of release 0.1 look for states and outcomes."""

from oware_env._core.state import Outcome, Termination, trusted_state

__all__ = ["Outcome", "Termination", "trusted_state"]
