"""`States.expand` with masks, beside OpenSpiel's `child()`, and how its cost grows with size."""

import random
import resource

import numpy as np
import pyspiel
from environments import BATCH, Workload, compare, rate, timed

from oware_env import Batch

OPENING_MOVES = 20


def our_children(count: int) -> Workload:
    batch = Batch("oware", BATCH, opening_moves=OPENING_MOVES, encoding="counts")
    batch.reset(seed=0)
    states = batch.states[np.arange(count) % BATCH]
    # A slice is new, so the parents' masks are not remembered from one call to the next.
    return timed(lambda: states[:].expand()[0].masks, len(states.expand()[0]))


def openspiel_children(count: int) -> Workload:
    game, rng = pyspiel.load_game("oware"), random.Random(0)
    states = [game.new_initial_state() for _ in range(count)]
    for state in states:
        while len(state.history()) < OPENING_MOVES and not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))

    def expand() -> None:
        for state in states:
            for action in state.legal_actions():
                state.child(action).legal_actions()

    return timed(expand, sum(len(state.legal_actions()) for state in states))


def main() -> None:
    peer = "OpenSpiel's child() loop, children"
    compare(peer, {peer: openspiel_children(BATCH), "States.expand": our_children(BATCH)})
    for count in 10_000, 100_000, 1_000_000, 10_000_000:
        children = our_children(count)
        cost = 1e9 / max(rate(children) for _ in range(3))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{count:>10,} states: {cost:4.1f} ns a child, peak memory {peak:5.0f} MB")


if __name__ == "__main__":
    main()
