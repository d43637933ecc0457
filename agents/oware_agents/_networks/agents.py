"""The names `ppo[:PATH]` and `zero[:BUDGET][:PATH]`."""

import functools
import re
from pathlib import Path

from oware_agents._budget import Budget, read_budget
from oware_agents._networks.files import load_network
from oware_agents._networks.network import Network
from oware_agents._networks.policy import Policy
from oware_agents._networks.sb3 import NotExportableError, compile_policy, load_policy
from oware_agents._networks.searcher import MOST_SIMULATIONS, Searcher
from oware_agents._networks.sources import is_sb3, model_file, read_network, sb3_game
from oware_env._adapters import adapt
from oware_env._agent import Agent
from oware_env._checks import shown, typed_number
from oware_env._game import Game, make_game

SHIPPED = Path(__file__).with_name("weights")
_BUDGET_FIRST = re.compile(r"\s*(-?[0-9]+ ?(?:ms|nodes)?)\s*(?::(.*))?", re.IGNORECASE | re.DOTALL)


def ppo(argument: str | None, game: Game, seed: int | None) -> Agent:
    name = _name("ppo", argument)
    if argument is None:
        return Policy(_shipped("ppo", game), name, seed)
    file = _file("ppo", argument)
    if not is_sb3(file):
        return Policy(_of_kind("ppo", file, game), name, seed)
    sb3_game(file, game)
    policy = load_policy(file)
    try:
        return Policy(compile_policy(policy, game), name, seed)
    except NotExportableError:
        return adapt(policy, game, policy.observation_space.shape[0], name)


def zero(argument: str | None, game: Game, seed: int | None) -> Agent:
    budget, path = None, argument
    if found := _BUDGET_FIRST.fullmatch(argument or ""):
        budget, path = _budget(found[1]), found[2]
    network = _shipped("zero", game) if path is None else _own_zero(path, game)
    name = _name("zero", argument)
    return Policy(network, name, seed) if budget is None else Searcher(network, budget, name, seed)


def _name(family: str, argument: str | None) -> str:
    return family if argument is None else f"{family}:{argument}"


def _budget(text: str) -> Budget:
    if text.lower().endswith("ms"):
        return read_budget("zero", text)
    number = text.lower().removesuffix("nodes")
    return Budget(nodes=typed_number("the simulations N of zero:N", number, 1, MOST_SIMULATIONS))


def _file(family: str, path: str) -> Path:
    if not path.strip():
        raise ValueError(f"the name of this {family} agent ends in a colon, with no path after it")
    return model_file(Path(path))


def _own_zero(path: str, game: Game) -> Network:
    try:
        file = _file("zero", path)
    except FileNotFoundError as error:
        if path[0].isdigit():
            raise ValueError(
                f"{shown(path)} is neither a file nor a budget, as in zero:800 or zero:100ms"
            ) from None
        raise error from None
    if is_sb3(file):
        raise ValueError(f"{file} holds a Stable-Baselines3 model: play it as ppo:{path}")
    return _of_kind("zero", file, game)


def _of_kind(family: str, file: Path, game: Game) -> Network:
    network = read_network(file, game)
    if network.agent != family:
        raise ValueError(
            f"{file} holds a {network.agent} network: play it as {network.agent}:{file}"
        )
    return network


@functools.cache
def _shipped(family: str, game: Game) -> Network:
    if game != make_game(game.name):
        raise ValueError(
            f"the shipped {family} was trained for {game.name}, not for {game}: train one with "
            f"`oware train --algo {family} --game {game}` and play it as {family}:PATH"
        )
    return load_network(SHIPPED / f"{game.name}-{family}.safetensors")
