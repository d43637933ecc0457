"""A compiled network as an agent, the networks that names stand for, and `ppo[:PATH]`."""

import functools
from pathlib import Path

from oware_agents._networks import forward
from oware_agents._networks.export import compile_policy
from oware_agents._networks.network import SHIPPED, Network, load_network
from oware_agents._networks.sources import (
    is_sb3,
    load_sb3,
    model_file,
    read_network,
    sb3_game,
)
from oware_agents._search import Analysis, live
from oware_env import Agent, CompiledMove, Game, Policy, State, View, make_game
from oware_env._support.weights import NotExportableError, Weights
from oware_env.kernels.scores import Scores


class NetworkAgent(Policy):
    compiled = True
    frozen = False
    """Nobody will change how it plays, so an environment may compile its move in."""

    def __init__(
        self, network: Network, name: str, seed: int | None = None, temperature: float = 0.0
    ) -> None:
        super().__init__(network, network.game, temperature=temperature, name=name, seed=seed)

    def scores(self, view: View) -> Scores:
        return self.network.outputs(view.states)

    def analyse(self, state: State) -> Analysis:
        """The network's probabilities and value. With no search, `values` are the probabilities."""
        probabilities, value = self.network.opinion(live(self, state))
        return Analysis(dict(probabilities), 1, 0, probabilities, value)

    def compiled_move(self) -> CompiledMove | None:
        net = self.network.evaluator()
        if not (self.frozen and self.masked) or len(net.units) > forward.WIDEST_IN_A_STEP:
            return None
        parameters = forward.move_parameters(net, self.temperature)
        return CompiledMove(forward.compiled_move, parameters, self.network.seconds_a_position)

    def fingerprint(self) -> str:
        return self.network.digest()

    def _weights(self) -> Weights:
        return self.network.weights


def named_file(family: str, path: str) -> Path:
    if not path.strip():
        raise ValueError(f"the name of this {family} agent ends in a colon, with no path after it")
    return model_file(Path(path))


def own_network(family: str, file: Path, game: Game, any_rules: bool) -> Network:
    network = load_network(file).under(game) if any_rules else read_network(file, game)
    if network.agent != family:
        raise ValueError(
            f"{file} holds a {network.agent} network: play it as {network.agent}:{file}"
        )
    return network


@functools.cache
def shipped_network(family: str, game: Game, any_rules: bool) -> Network:
    if game != (usual := make_game(game.name)) and game.pits == usual.pits and not any_rules:
        raise ValueError(
            f"the shipped {family} was trained for {game.name}, not for {game}: train one with "
            f"`oware train --algo {family} --game {game}` and play it as {family}:PATH, "
            f"or play this one anyway as transfer:{family}"
        )
    return load_network(SHIPPED / f"{game.name}-{family}.safetensors").under(game)


def ppo(argument: str | None, game: Game, seed: int | None, any_rules: bool = False) -> Agent:
    if argument is None:
        return NetworkAgent(shipped_network("ppo", game, any_rules), "ppo", seed)
    file, name = named_file("ppo", argument), f"ppo:{argument}"
    if not is_sb3(file):
        return NetworkAgent(own_network("ppo", file, game, any_rules), name, seed)
    game = game if any_rules else sb3_game(file, game)
    policy = load_sb3(Path(argument), game, name, seed, any_rules)
    try:
        return NetworkAgent(compile_policy(policy), name, seed)
    except NotExportableError:
        return policy
