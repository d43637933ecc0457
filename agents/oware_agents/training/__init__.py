"""Training a policy with PPO or AlphaZero. It needs the [train] extra."""

from oware_agents.training._loop import resume, train

# isort: split
# For the command line, and no promise.
from oware_agents.training._flags import flags_help as flags_help
from oware_agents.training._flags import read_flags as read_flags
from oware_agents.training._loop import algorithm_named as algorithm_named
from oware_agents.training._loop import settings_for as settings_for
from oware_agents.training._scoring import scored as scored
from oware_agents.training._settings import read_toml as read_toml

__all__ = ["resume", "train"]
