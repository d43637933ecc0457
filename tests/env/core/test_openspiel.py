"""Agreement with OpenSpiel, an independent implementation, where the rules coincide."""

import random

import numpy as np
import pytest

from oware_env import Kalah, Termination, oware_v0

pyspiel = pytest.importorskip("pyspiel")


def oware_position(theirs):
    turn, stores, board = (part.split() for part in theirs.observation_string(0).split("|"))
    return tuple(map(int, board)), tuple(map(int, stores)), int(turn[0])


@pytest.mark.parametrize("games", [500, pytest.param(10_000, marks=pytest.mark.slow)])
def test_oware_ending_on_repetition_agrees_on_every_move_and_the_winner(games):
    reasons = played_beside_openspiel(games, 6, 4)
    assert reasons == {Termination.MAJORITY, Termination.NO_LEGAL_MOVE, Termination.REPETITION}


@pytest.mark.parametrize("pits", range(2, 7))
@pytest.mark.parametrize("seeds", range(1, 7))
def test_so_does_every_width_and_seed_count(pits, seeds):
    assert played_beside_openspiel(40, pits, seeds)


def played_beside_openspiel(games, pits, seeds):
    """The ways in which random games ended."""
    options = {"num_houses_per_player": pits, "num_seeds_per_house": seeds}
    rng, reasons, spiel = random.Random(0), set(), pyspiel.load_game("oware", options)
    env = oware_v0.env(quiet_limit=None, end_on_repetition=True, pits=pits, seeds=seeds)
    for _ in range(games):
        env.reset()
        theirs = spiel.new_initial_state()
        while not theirs.is_terminal():
            ours, legal = env.position, theirs.legal_actions()
            assert (ours.board, ours.stores, ours.turn) == oware_position(theirs)
            assert np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist() == legal
            action = rng.choice(legal)
            theirs.apply_action(action)
            env.step(action)
        assert all(env.terminations.values())
        assert list(env.rewards.values()) == theirs.returns()
        # OpenSpiel sweeps after a majority too.
        board, stores = env.position.board, env.position.stores
        assert oware_position(theirs)[1] == (
            stores[0] + sum(board[:pits]),
            stores[1] + sum(board[pits:]),
        )
        reasons.add(env.game.outcome(env.position).reason)
    return reasons


def test_kalah_agrees_with_mancala_on_every_move_and_the_winner():
    rng, game, spiel = random.Random(0), Kalah(), pyspiel.load_game("mancala")
    for _ in range(500):
        ours, theirs = game.initial_state(), spiel.new_initial_state()
        while not theirs.is_terminal():
            # OpenSpiel's ring starts at North's store.
            ring = [ours.stores[1], *ours.board[:6], ours.stores[0], *ours.board[6:]]
            assert theirs.observation_tensor(0)[:14] == ring
            assert theirs.current_player() == ours.turn
            first_pit = 1 + 7 * ours.turn
            assert sorted(theirs.legal_actions()) == [first_pit + a for a in game.legal_moves(ours)]
            action = rng.choice(game.legal_moves(ours))
            theirs.apply_action(first_pit + action)
            ours = game.play(ours, action)
        assert theirs.returns() == {0: [1, -1], 1: [-1, 1], None: [0, 0]}[game.outcome(ours).winner]
