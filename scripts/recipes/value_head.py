"""Give a PPO policy a value: python scripts/recipes/value_head.py POLICY.safetensors

PPO's own critic predicts discounted, shaped rewards, and is not exported. This fits one more output
on the last hidden layer to the results of the policy's games against itself. No move changes.
"""

from pathlib import Path

import numpy as np
import typer
from scipy.optimize import minimize
from scipy.special import expit

from oware_agents._networks import read_network, save_network
from oware_agents._networks.network import Network
from oware_agents._players.network import NetworkAgent
from oware_env import Batch
from oware_env._support.weights import Layer

GAMES, KEPT_SHARE, OPENING_MOVES = 20_000, 0.2, 8


def samples(network: Network, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The last hidden layer, with a 1 for the bias, and the mover's score in the end."""
    batch = Batch(network.game, GAMES, autoreset=False, opening_moves=OPENING_MOVES)
    agent, random = NetworkAgent(network, "ppo"), np.random.default_rng(seed)
    step, seen = batch.reset(seed=seed), []
    while step.masks.any():
        rows = np.flatnonzero(step.masks.any(1) & (random.random(GAMES) < KEPT_SHARE))
        seen.append((rows, step.turns[rows], batch.states[rows].observe(network.encoding)))
        step = batch.step(agent.act_batch(batch))
    games, turns, units = map(np.concatenate, zip(*seen, strict=True))
    for weight, bias in network.layers[:-1]:
        units = units @ weight.T + bias
        units = np.tanh(units) if network.activation == "tanh" else units.clip(0)
    scores = (1 + batch.states.results[games] * (1 - 2 * turns)) / 2
    return np.hstack([units, np.ones((len(units), 1))]), scores


def main(path: Path) -> None:
    network = read_network(path)
    units, scores = samples(network, seed=0)

    def loss(head: np.ndarray) -> tuple[float, np.ndarray]:
        logits = 2 * units @ head  # tanh(x) is 2 sigmoid(2x) - 1.
        gradient = 2 * units.T @ (expit(logits) - scores) / len(units)
        return float(np.mean(np.logaddexp(0, logits) - scores * logits)), gradient

    head = minimize(loss, np.zeros(units.shape[1]), jac=True, method="L-BFGS-B").x.astype("f")
    *hidden, (weight, bias) = network.layers
    logits = slice(network.game.pits)
    last = Layer(np.vstack([weight[logits], head[:-1]]), np.append(bias[logits], head[-1]))
    layers = [*hidden, last]
    save_network(Network("ppo", network.game, network.encoding, network.activation, layers), path)
    units, scores = samples(network, seed=1)
    right = ((units @ head > 0) == scores)[scores != 0.5].mean()
    print(f"{network.game}: it names the winner from {right:.1%} of fresh positions")


if __name__ == "__main__":
    typer.run(main)
