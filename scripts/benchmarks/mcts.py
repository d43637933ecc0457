"""Simulations a second of `mcts:N` and of OpenSpiel's C++ MCTSBot, on the same Oware positions.

    python scripts/benchmarks/mcts.py

Both use one thread, one random playout a simulation, the same exploration constant and no solver.
"""

import argparse
import random
import time

import pyspiel

from oware_agents import make_agent
from oware_agents._players.mcts import EXPLORATION
from oware_env import Oware

_OPENING_MOVES = (0, 10, 20, 30, 40)
_MEGABYTES = 4000


def _positions() -> list[tuple]:
    """Pairs of our state and OpenSpiel's, each after the same random moves."""
    game, peer, rng = Oware(), pyspiel.load_game("oware"), random.Random(0)
    pairs: list[tuple] = []
    while len(pairs) < len(_OPENING_MOVES):
        ours, theirs = game.initial_state(), peer.new_initial_state()
        while len(theirs.history()) < _OPENING_MOVES[len(pairs)] and not ours.over:
            action = rng.choice(game.legal_moves(ours))
            ours = game.play(ours, action)
            theirs.apply_action(action)
        if len(game.legal_moves(ours)) > 1:
            pairs.append((ours, theirs))
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--simulations", type=int, default=2000, help="for each move")
    parser.add_argument("--rounds", type=int, default=5, help="of which the best counts")
    arguments = parser.parse_args()
    agent = make_agent(f"mcts:{arguments.simulations}", Oware(), seed=0)
    playouts = pyspiel.RandomRolloutEvaluator(1, 0)
    bot = pyspiel.MCTSBot(
        pyspiel.load_game("oware"),
        playouts,
        EXPLORATION,
        arguments.simulations,
        _MEGABYTES,
        False,
        0,
        False,
    )
    pairs, rates = _positions(), [0.0, 0.0]
    agent.act(pairs[0][0])
    for _ in range(arguments.rounds):
        for side, move in enumerate((agent.act, bot.step)):
            started = time.perf_counter()
            for pair in pairs:
                move(pair[side])
            rate = arguments.simulations * len(pairs) / (time.perf_counter() - started)
            rates[side] = max(rates[side], rate)
    print(f"{agent.name}: {rates[0]:,.0f} simulations a second")
    print(f"OpenSpiel's MCTSBot: {rates[1]:,.0f} simulations a second")
    print(f"ratio: {rates[0] / rates[1]:.1f}x")


if __name__ == "__main__":
    main()
