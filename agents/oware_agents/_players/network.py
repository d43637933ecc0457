"""The agent that plays a network's likeliest legal move, and the networks that names stand for."""

import functools
from pathlib import Path

import numpy as np

from oware_agents._networks.files import SHIPPED, load_network
from oware_agents._networks.forward import likeliest_moves
from oware_agents._networks.network import Network
from oware_agents._networks.sources import model_file, read_network
from oware_env import Agent, Game, View, make_game
from oware_env._support.threads import Halt, spread
from oware_env.kernels.arrays import Numbers


class NetworkAgent(Agent):
    compiled = True

    def __init__(self, network: Network, name: str, seed: int | None = None) -> None:
        super().__init__(network.game, name, seed)
        self._network = network

    def choose(self, view: View) -> Numbers:
        positions, actions = view.states.packed, np.empty(len(view), np.int64)

        def work(part: slice, _halt: Halt) -> None:
            likeliest_moves(self._network.evaluator(), positions[part], actions[part])

        spread(work, len(view), self._network.seconds_a_position)
        return actions


def named_file(family: str, path: str) -> Path:
    if not path.strip():
        raise ValueError(f"the name of this {family} agent ends in a colon, with no path after it")
    return model_file(Path(path))


def own_network(family: str, file: Path, game: Game) -> Network:
    network = read_network(file, game)
    if network.agent != family:
        raise ValueError(
            f"{file} holds a {network.agent} network: play it as {network.agent}:{file}"
        )
    return network


@functools.cache
def shipped_network(family: str, game: Game) -> Network:
    if game != make_game(game.name):
        raise ValueError(
            f"the shipped {family} was trained for {game.name}, not for {game}: train one with "
            f"`oware train --algo {family} --game {game}` and play it as {family}:PATH"
        )
    return load_network(SHIPPED / f"{game.name}-{family}.safetensors")
