"""True results by plain search over the reference rules, stores and early endings included."""

import functools
import random

import reference


@functools.cache
def move_margins(game, state):
    """Each move's final store difference. Its sign is the result even where games stop early."""
    margins = {}
    for action in reference.legal_moves(game, state):
        after = reference.play(game, state, action)
        if after.over:
            margins[action] = after.stores[state.turn] - after.stores[1 - state.turn]
        else:
            best = max(move_margins(game, after).values())
            margins[action] = best if after.turn == state.turn else -best
    return margins


def move_results(state):
    margins = move_margins(state.game, reference.plain(state))
    return {action: (margin > 0) - (margin < 0) for action, margin in margins.items()}


def endgames(game, count, seeds, quiet=(0,), seed=0):
    """Live states with stores so close that the result is still open."""
    rng, states = random.Random(seed), []
    while len(states) < count:
        board = [0] * 2 * game.pits
        for pit in rng.choices(range(len(board)), k=rng.choice(seeds)):
            board[pit] += 1
        stored = game.total_seeds - sum(board)
        south = min(max(stored // 2 + rng.randint(-1, 2), 0), stored)
        state = game.position(board, (south, stored - south), rng.randrange(2), rng.choice(quiet))
        if not state.over:
            states.append(state)
    return states
