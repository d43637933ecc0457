"""Training a policy with PPO or AlphaZero. It needs the [train] extra."""

from oware_agents.training._loop import resume, train

__all__ = ["resume", "train"]
