"""The agents `ppo` and `ppo:PATH`."""

from pathlib import Path

from oware_agents._networks.sb3 import NotExportableError, compile_policy, load_policy
from oware_agents._networks.sources import is_sb3, sb3_game, split_statistics
from oware_agents._players.network import NetworkAgent, named_file, own_network, shipped_network
from oware_env import Agent, Game


def from_name(argument: str | None, game: Game, seed: int | None, any_rules: bool = False) -> Agent:
    if argument is None:
        return NetworkAgent(shipped_network("ppo", game, any_rules), "ppo", seed)
    file, name = named_file("ppo", argument), f"ppo:{argument}"
    if not is_sb3(file):
        return NetworkAgent(own_network("ppo", file, game, any_rules), name, seed)
    game = game if any_rules else sb3_game(file, game)
    policy = load_policy(file, split_statistics(Path(argument))[1], game, name, seed, any_rules)
    try:
        return NetworkAgent(compile_policy(policy), name, seed)
    except NotExportableError:
        return policy
