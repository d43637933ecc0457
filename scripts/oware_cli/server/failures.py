"""What the page and the server's log are told when an agent fails."""

import logging
import sysconfig
import traceback
from pathlib import Path

import oware_agents
import oware_cli
import oware_env
from oware_env import IllegalMoveError

_LIBRARIES = [
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    *(package.__path__[0] for package in (oware_agents, oware_cli, oware_env)),
]


class AgentError(Exception):
    """An agent could not be made, or failed to choose a move."""


def reported(label: str, error: Exception) -> AgentError:
    """Log the traceback, and give the error's type and its place in the user's own code."""
    logging.getLogger(__name__).error("oware: %s could not move", label, exc_info=error)
    reason = ": ".join(filter(None, [type(error).__name__, str(error)]))
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not any(map(Path(f.filename).is_relative_to, _LIBRARIES))]
    # An illegal answer is found after the agent has returned, so no line is to blame.
    if own or not isinstance(error, IllegalMoveError):
        place = (own or frames)[-1]
        reason += f" ({Path(place.filename).name}, line {place.lineno}, in {place.name})"
    return AgentError(f"{label} could not move: {reason}")
