"""A torch network in the arena, through `Policy` and as a function of one move, in one run."""

import numpy as np
import torch
from environments import compare, timed

from oware_agents import Policy
from oware_agents.arena import evaluate

GAMES = 1000


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    network = torch.nn.Sequential(
        linear(208, 128), relu(), linear(128, 128), relu(), linear(128, 6)
    )

    @torch.no_grad()
    def one_move(observation: np.ndarray, mask: np.ndarray) -> int:
        scores = network(torch.from_numpy(observation)).numpy()
        return int(np.where(mask, scores, -np.inf).argmax())

    def games(agent: object) -> object:
        return evaluate(agent, "oware", "random", games=GAMES, threads=1, name="net").results

    policy, peer = Policy(network, "oware"), "A function of one move, games"
    print("The same games:", games(one_move) == games(policy))
    rates = {
        peer: timed(lambda: games(one_move), GAMES),
        "Policy": timed(lambda: games(policy), GAMES),
    }
    compare(peer, rates, 5)


if __name__ == "__main__":
    main()
