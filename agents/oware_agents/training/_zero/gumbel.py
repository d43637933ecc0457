"""Gumbel search at the root (Danihelka et al., 2022), which improves a policy in few simulations.

With six moves at most, every one is tried, so no value has to be completed from the network's.
"""

import math

import numpy as np

from oware_agents._networks.forward import Evaluator
from oware_agents._networks.tree import ROOT, Node, Tree, moves_of, plant, simulate
from oware_env._support.jit import inline
from oware_env.kernels.bits import (
    MOST_PITS,
    NO_MOVES,
    Position,
    Positions,
    first_move,
    has_move,
    move_count,
    with_move,
    without_move,
)
from oware_env.kernels.chance import next_noise
from oware_env.kernels.hashing import fraction
from oware_env.kernels.observe import Floats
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
def _gumbel(noise: int) -> float:
    return -math.log(-math.log(fraction(noise) + _TINY) + 2 * _TINY)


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
    noise: int,
    simulations: int,
    net: Evaluator,
    scores: Floats,
) -> int:
    """Sample a move by sequential halving. The tree needs room for `nodes_needed` nodes.

    `line` is empty, or has the positions that the repetition rule compares with.
    """
    size, root = plant(tree, position, net), tree[ROOT]
    candidates = moves_of(root)
    rounds = 1 if move_count(candidates) <= 2 else 2 if move_count(candidates) <= 4 else 3
    if move_count(candidates) == 1:
        simulations //= 4  # Only the value is in question.
    for _ in range(rounds):
        each, word = max(1, simulations // (rounds * move_count(candidates))), noise
        for action in range(MOST_PITS):
            word = next_noise(word)  # A move draws the same noise in every round.
            if has_move(candidates, action):
                for _ in range(each):
                    size = simulate(tree, size, action, net, _EXPLORATION, line)
                scores[action] = _gumbel(word) + _improved_logit(root, action)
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
