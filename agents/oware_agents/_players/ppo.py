"""The agents `ppo` and `ppo:PATH`."""

from typing import Any

from oware_agents._networks.sb3 import NotExportableError, compile_policy, load_policy
from oware_agents._networks.sources import is_sb3, sb3_game
from oware_agents._players.network import NetworkAgent, named_file, own_network, shipped_network
from oware_env import Game


def from_name(argument: str | None, game: Game, seed: int | None) -> Any:
    if argument is None:
        return NetworkAgent(shipped_network("ppo", game), "ppo", seed)
    file, name = named_file("ppo", argument), f"ppo:{argument}"
    if not is_sb3(file):
        return NetworkAgent(own_network("ppo", file, game), name, seed)
    sb3_game(file, game)
    policy = load_policy(file)
    try:
        return NetworkAgent(compile_policy(policy, game), name, seed)
    except NotExportableError:
        return policy
