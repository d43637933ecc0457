"""AlphaZero's self-play, in compiled code: a batch of games whose moves become training samples.

Moves are chosen by Gumbel search at the root (Danihelka et al., 2022), which improves a policy in
few simulations. With six moves at most, every one is tried, so no value has to be completed from
the network's.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_agents._networks.forward import Evaluator, Rows, write_slots
from oware_agents._networks.tree import ROOT, Node, Tree, moves_of, plant, position_of, simulate
from oware_env._support.jit import inline, kernel
from oware_env._support.threads import Halt
from oware_env.kernels.bits import (
    MOST_PITS,
    NO_MOVES,
    Position,
    Positions,
    first_move,
    has_move,
    move_count,
    position_at,
    set_position,
    with_move,
    without_move,
)
from oware_env.kernels.history import can_repeat, ended_by_repetition, is_among
from oware_env.kernels.observe import Floats
from oware_env.kernels.rng import (
    RandomBits,
    any_move,
    below,
    draw,
    fraction,
    next_noise,
    random_opening,
)
from oware_env.kernels.rules import is_decided, legal_moves, play, sign_between
from oware_env.kernels.scores import best_of

_PRIOR_WEIGHT = 0.75  # Below 1, so that a policy stays soft between moves of like value.
_VALUE_WEIGHT = 7.0
_VALUE_LIMIT = 0.97
_EXPLORATION = np.float32(1.25)  # Below the root, moves are chosen by PUCT.
_TINY = 1e-12


@inline
def _improved_logit(root: Node, action: int) -> float:
    # Through atanh, a won position still tells a safe move from a careless one.
    value = math.atanh(_VALUE_LIMIT * root.mean[action])
    return _PRIOR_WEIGHT * math.log(root.prior[action] + _TINY) + _VALUE_WEIGHT * value


@inline
def _gumbel(random_bits: int) -> float:
    return -math.log(-math.log(fraction(random_bits) + _TINY) + 2 * _TINY)


@inline
def _better_half(scores: Floats, moves: int) -> int:
    kept = NO_MOVES
    for _ in range((move_count(moves) + 1) // 2):
        best = best_of(scores, moves)
        kept, moves = with_move(kept, best), without_move(moves, best)
    return kept


@inline
def gumbel_search(
    tree: Tree,
    position: Position,
    line: Positions,
    random_bits: int,
    simulations: int,
    net: Evaluator,
    scores: Floats,
) -> int:
    """Sample a move by sequential halving. The tree needs room for `nodes_needed` nodes.

    `line` is empty, or has the positions that the repetition rule compares with.
    """
    size, root = plant(tree, position, net), tree[ROOT]
    candidates = moves_of(root)
    rounds = 1  # Halvings that leave one move.
    while 1 << rounds < move_count(candidates):
        rounds += 1
    if move_count(candidates) == 1:
        simulations //= 4  # Only the value is in question.
    for _ in range(rounds):
        visits = max(1, simulations // (rounds * move_count(candidates)))
        rng_state = random_bits
        for action in range(MOST_PITS):
            rng_state = next_noise(rng_state)  # A move draws the same noise in every round.
            if has_move(candidates, action):
                for _ in range(visits):
                    size = simulate(tree, size, action, net, _EXPLORATION, line)
                scores[action] = _gumbel(rng_state) + _improved_logit(root, action)
        candidates = _better_half(scores, candidates)
    return first_move(candidates)


def nodes_needed(simulations: int) -> int:
    return 1 + simulations + 3 * MOST_PITS


@inline
def write_improved_policy(root: Node, policy: Floats) -> float:
    """Write the policy that the search recommends, and return the value of following it."""
    total = value = 0.0
    for action in range(MOST_PITS):
        legal = has_move(root.moves, action)
        policy[action] = math.exp(_improved_logit(root, action)) if legal else 0
        total += policy[action]
    for action in range(MOST_PITS):
        policy[action] /= total
        value += policy[action] * root.mean[action]
    return value


SAMPLE = np.dtype(
    [("position", np.int64, 3), ("policy", np.float32, MOST_PITS), ("value", np.float32)]
)
# The search's Q-value for the move that was played, and the sign from the next sample's mover
# to this one's: 0 where the game ended.
STEP = np.dtype([("q_value", np.float32), ("sign", np.float32)])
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
def _opening(plan: Any, rules: int, streams: RandomBits, game: int) -> Position:
    position = plan.start[0], plan.start[1], plan.start[2]
    left = below(draw(streams, game), plan.opening_moves + 1)
    while left > 0:  # A move that would decide the game is passed over.
        position, played = random_opening(position, left, rules, draw, streams, game, None, True)
        left -= played + 1
    return position


@inline
def _td_lambda_targets(samples: Samples, steps: Samples, td_lambda: float) -> None:
    """Turn the search values into TD(lambda) targets, in place.

    The TD error is against the Q-value of the move that was played, so a random move does not
    lower the value of the position before it.
    """
    for move in range(len(samples) - 2, -1, -1):
        if steps[move].sign != 0:
            td_error = steps[move].sign * samples[move + 1].value - steps[move].q_value
            samples[move].value = min(max(samples[move].value + td_lambda * td_error, -1), 1)


@kernel
def play_rollouts(
    positions: Positions,
    streams: RandomBits,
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
    capture in which a move has been made. There must be room for a rollout more.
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
            sample, random_bits = samples[game, move], draw(streams, game)
            action = gumbel_search(
                tree, position, line, random_bits, plan.simulations, net, sample.policy
            )
            sample.position[0], sample.position[1], sample.position[2] = position
            sample.value = write_improved_policy(root, sample.policy)
            if fraction(draw(streams, game)) < plan.random_moves:
                action = any_move(moves_of(root), draw(streams, game))
            after = play(position, action, net.rules)
            if can_repeat(after) and is_among(after, line, 0, len(line)):
                after = ended_by_repetition(after)
            steps[move].q_value = root.mean[action]
            steps[move].sign = 0 if is_decided(after, net.rules) else sign_between(position, after)
            position = after
        set_position(positions, game, position)
        _td_lambda_targets(samples[game], steps, plan.td_lambda)


@kernel
def encode(samples: Samples, rules: int, rows: Rows, moves: NDArray[np.int64]) -> None:
    """Write each sample's inputs and its set of legal moves."""
    for index in range(len(samples)):
        position = position_of(samples[index])
        write_slots(position, rules, rows[index])
        moves[index] = legal_moves(position, rules)
