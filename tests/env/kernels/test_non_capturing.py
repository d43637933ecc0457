"""The shortcut of the last plies, held to the rules."""

import itertools

import numba
import numpy as np
import pytest
from reference import random_states

from oware_agents import Minimax
from oware_env import Kalah, Oware, States
from oware_env.kernels import position_at
from oware_env.kernels.non_capturing import non_capturing_moves


@numba.njit
def non_capturing_masks(positions, rules, plies):
    masks = np.zeros((len(positions), 6), np.bool_)
    for row in range(len(positions)):
        masks[row] = (
            non_capturing_moves(position_at(positions, row), rules, plies) >> np.arange(6)
        ) & 1
    return masks


def live(game, boards, quiet):
    left = game.total_seeds - boards.sum(1)
    stores = np.stack([left // 2, left - left // 2], 1)
    states = States.from_arrays(game, boards, stores, 0, quiet)
    return states[~states.over]


def every_small_board(quiet):
    pits = (c for n in range(1, 8) for c in itertools.combinations_with_replacement(range(12), n))
    return live(Oware(), np.array([np.bincount(chosen, minlength=12) for chosen in pits]), quiet)


def lopsided_boards(game):
    """Seeded, with laps and with most pits empty."""
    random = np.random.default_rng(0)
    boards = random.multinomial(
        random.integers(2, game.total_seeds + 1, 100_000),
        random.dirichlet([0.3] * 2 * game.pits, 100_000),
    )
    return live(game, boards, random.integers(0, game.quiet_limit or 99, 100_000))


CASES = {
    "small": lambda: every_small_board(0),
    "two from the limit": lambda: every_small_board(57),
    "lopsided": lambda: lopsided_boards(Oware()),
    "short limit": lambda: lopsided_boards(Oware(4)),
    "no limit": lambda: lopsided_boards(Oware(None)),
    "grand slams capture": lambda: lopsided_boards(Oware(pits=5, grand_slam="capture")),
    "grand slams forbidden": lambda: lopsided_boards(Oware(pits=4, grand_slam="forbidden")),
    "three pits": lambda: lopsided_boards(Oware(pits=3, seeds=6)),
}


@pytest.mark.parametrize("plies", [1, 2])
@pytest.mark.parametrize("case", CASES)
def test_a_non_capturing_move_is_legal_stores_nothing_and_ends_nothing(case, plies):
    states = CASES[case]()
    masks = non_capturing_masks(states.packed, states.game.rules, plies)
    rows, actions = masks.nonzero()
    after = states[rows].play(actions)
    assert masks.sum() > 0.2 * states.masks.sum()
    assert not after.over.any()
    assert (after.stores == states.stores[rows]).all()
    if plies == 2:
        replies, parents, _ = after.expand()
        assert (replies.stores[:, 0] == after.stores[parents, 0]).all()


def test_no_move_of_the_other_games_is_taken_for_non_capturing():
    states = States(random_states(Kalah(), 50))
    assert not non_capturing_masks(states.packed, states.game.rules, 1).any()


@pytest.mark.slow(boundscheck=True)
@pytest.mark.parametrize("depth", [1, 2, 3, 4])
@pytest.mark.parametrize("case", CASES)
def test_minimax_plays_the_moves_of_the_whole_tree(case, depth):
    states = CASES[case]()[:: 3 ** (depth - 1)]
    quick, whole = (
        Minimax(states.game, depth, 0, pruning=on).act_batch(states) for on in (True, False)
    )
    assert (quick == whole).all()
