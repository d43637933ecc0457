"""Training a policy with PPO or AlphaZero. It needs the [train] extra."""

from oware_agents.training._run import resume, train

# isort: split
# For the command line, and no promise.
from oware_agents.training._settings import algorithm_named as algorithm_named
from oware_agents.training._settings import flags_help as flags_help
from oware_agents.training._settings import read_flags as read_flags
from oware_agents.training._settings import read_toml as read_toml
from oware_agents.training._settings import settings_for as settings_for
from oware_agents.training._trainer import scored as scored

__all__ = ["resume", "train"]
