"""Self-play: a batch of games, each advanced by a stretch of moves that become training samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_agents._networks.forward import Evaluator, Rows, write_slots
from oware_agents._networks.tree import ROOT, Tree, moves_of, position_of
from oware_agents.training._zero.gumbel import gumbel_search, write_improved_policy
from oware_env._support.jit import inline, kernel
from oware_env._support.threads import Halt
from oware_env.kernels.bits import (
    MOST_PITS,
    Position,
    Positions,
    position_at,
    set_position,
)
from oware_env.kernels.chance import Words, any_move, draw
from oware_env.kernels.hashing import below, fraction
from oware_env.kernels.openings import random_opening
from oware_env.kernels.repetition import can_repeat, ended_by_repetition, is_among
from oware_env.kernels.rules import is_decided, legal_moves, play, sign_between

SAMPLE = np.dtype(
    [("position", np.int64, 3), ("policy", np.float32, MOST_PITS), ("value", np.float32)]
)
# What the search thought of the move that was played, and the sign from the next sample's mover
# to this one's: 0 where the game ended.
STEP = np.dtype([("expected", np.float32), ("sign", np.float32)])
PLAN = np.dtype(
    [
        ("start", np.int64, 3),
        ("simulations", np.int64),
        ("opening_moves", np.int64),
        ("random_moves", np.float64),
        ("td_lambda", np.float64),
        ("end_on_repetition", np.bool_),
    ]
)
Samples = NDArray[Any]


@inline
def _opening(plan: Any, rules: int, streams: Words, game: int) -> Position:
    position = plan.start[0], plan.start[1], plan.start[2]
    left = below(draw(streams, game), plan.opening_moves + 1)
    while left > 0:  # A move that would decide the game is passed over.
        position, played = random_opening(position, left, rules, draw, streams, game, None, True)
        left -= played + 1
    return position


@inline
def _learn_from_the_sequel(samples: Samples, steps: Samples, td_lambda: float) -> None:
    """Move each search value by how much better than expected the game then went.

    This is TD(lambda) towards the result. As it counts only the surprise after the move that was
    played, a random move does not lower the value of the position before it.
    """
    for move in range(len(samples) - 2, -1, -1):
        if steps[move].sign != 0:
            surprise = steps[move].sign * samples[move + 1].value - steps[move].expected
            samples[move].value = min(max(samples[move].value + td_lambda * surprise, -1), 1)


@kernel
def play_stretches(
    positions: Positions,
    streams: Words,
    lines: NDArray[np.int64],
    lengths: NDArray[np.int64],
    plans: Any,
    net: Evaluator,
    tree: Tree,
    steps: Samples,
    halt: Halt,
    samples: Samples,
) -> None:
    """Fill a row of `samples` for each game. A finished game starts again from a random opening.

    Under the repetition rule, `lines[game, :lengths[game]]` are the positions since the last
    capture in which a move has been made. There must be room for a stretch more.
    """
    plan, root = plans[0], tree[ROOT]
    for game in range(len(positions)):
        position = position_at(positions, game)
        for move in range(len(steps)):
            if halt[0].requested:
                return
            if is_decided(position, net.rules):
                position, lengths[game] = _opening(plan, net.rules, streams, game), 0
            if plan.end_on_repetition:
                if not can_repeat(position):
                    lengths[game] = 0
                set_position(lines[game], lengths[game], position)
                lengths[game] += 1
            line = lines[game, : lengths[game]]
            sample, noise = samples[game, move], draw(streams, game)
            action = gumbel_search(
                tree, position, line, noise, plan.simulations, net, sample.policy
            )
            sample.position[0], sample.position[1], sample.position[2] = position
            sample.value = write_improved_policy(root, sample.policy)
            if fraction(draw(streams, game)) < plan.random_moves:
                action = any_move(moves_of(root), draw(streams, game))
            after = play(position, action, net.rules)
            if can_repeat(after) and is_among(after, line, 0, len(line)):
                after = ended_by_repetition(after)
            steps[move].expected = root.mean[action]
            steps[move].sign = 0 if is_decided(after, net.rules) else sign_between(position, after)
            position = after
        set_position(positions, game, position)
        _learn_from_the_sequel(samples[game], steps, plan.td_lambda)


@kernel
def encode(samples: Samples, rules: int, rows: Rows, moves: NDArray[np.int64]) -> None:
    """Write each sample's inputs and its set of legal moves."""
    for index in range(len(samples)):
        position = position_of(samples[index])
        write_slots(position, rules, rows[index])
        moves[index] = legal_moves(position, rules)
