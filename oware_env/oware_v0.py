"""Oware as a PettingZoo AEC environment. See docs/oware.md."""

from typing import Any

from oware_env._envs.aec import GameAECEnv

__all__ = ["env", "raw_env"]


def env(**options: Any) -> GameAECEnv:
    """The environment, with no wrappers: it makes its own checks."""
    return GameAECEnv("oware", **options)


raw_env = env
