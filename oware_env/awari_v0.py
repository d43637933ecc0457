"""Awari as a PettingZoo AEC environment."""

from typing import Any

from oware_env._envs.aec import GameAECEnv

__all__ = ["env", "raw_env"]


def env(**options: Any) -> GameAECEnv:
    """Make the environment. It needs no wrappers, so `env` and `raw_env` are the same.

    Args:
        **options: Those of `Awari` and of `GameAECEnv`.
    """
    return GameAECEnv("awari", **options)


raw_env = env
