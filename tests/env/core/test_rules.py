import json
import random
from pathlib import Path

import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import VARIANTS, plain, random_states

from oware_env import Awari, Kalah, Outcome, Oware, Termination, make_game

CASES = json.loads((Path(__file__).parents[2] / "data" / "rule-cases.json").read_text())
SEQUENCES = {
    "oware": [6, 36, 190, 1014, 5219, 27332],
    "awari": [6, 35, 182, 904, 4243, 19418],
    "kalah": [6, 35, 185, 942, 4690, 23233],
}
every_variant = pytest.mark.parametrize("variant", VARIANTS, ids=str)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['game']}: {case['shows']}")
def test_worked_case(case):
    game, before, after = make_game(case["game"]), case["before"], case["after"]
    state = game.position(before["board"], before["stores"], before["turn"], before["quiet"])
    assert game.legal_moves(state) == tuple(case["legal"])
    assert json.loads(json.dumps(plain(game.play(state, case["pit"]))._asdict())) == after


def test_move_sequences_from_the_start_match_the_known_counts(game):
    layer, counts = [game.initial_state()], []
    for _ in SEQUENCES[game.name]:
        layer = [game.play(state, move) for state in layer for move in game.legal_moves(state)]
        counts.append(len(layer))
    assert counts == SEQUENCES[game.name]


@every_variant
def test_every_move_agrees_with_the_plain_rules(variant):
    for state in random_states(variant, 1500):
        moves = variant.legal_moves(state)
        assert moves == reference.legal_moves(variant, plain(state))
        for move in moves:
            assert plain(variant.play(state, move)) == reference.play(variant, plain(state), move)


@every_variant
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(choices=st.lists(st.integers(0, 59), min_size=40, max_size=200))
def test_seeds_are_conserved_and_every_live_state_has_a_move(variant, choices):
    state = variant.initial_state()
    for choice in choices:
        moves = variant.legal_moves(state)
        assert bool(moves) == (variant.outcome(state) is None)
        if moves:
            state = variant.play(state, moves[choice % len(moves)])
        assert sum(state.board) + sum(state.stores) == variant.total_seeds


@every_variant
def test_the_seats_are_symmetric(variant):
    def mirrored(state):
        board = state.board[variant.pits :] + state.board[: variant.pits]
        return variant.position(board, state.stores[::-1], 1 - state.turn, state.quiet)

    for state in random_states(variant, 200):
        assert variant.legal_moves(mirrored(state)) == variant.legal_moves(state)
        for move in variant.legal_moves(state):
            after = mirrored(variant.play(state, move))
            assert plain(variant.play(mirrored(state), move)) == plain(after)


@pytest.mark.parametrize(
    ("game", "text", "move", "outcome"),
    [
        (Oware(), "3-0-0-0-0-1-1-4-0-0-0-0-23-16-S", 5, (0, (25, 16), "majority")),
        (Oware(), "1-0-2-0-0-0-0-1-0-0-0-0-21-23-S-59", 0, (None, (24, 24), "quiet_limit")),
        (Oware(), "0-0-0-0-0-1-0-2-0-1-0-0-22-22-S", 5, (1, (22, 26), "no_legal_move")),
        (Awari(), "0-0-0-0-0-1-5-5-0-0-0-0-13-12-S", 5, (0, (14, 12), "empty_row")),
        (Awari(), "1-0-0-0-0-8-1-0-0-0-0-0-8-18-S", 5, (1, (9, 19), "majority")),
        (Kalah(), "0-0-0-0-0-1-5-5-0-0-0-0-19-18-S", 5, (1, (20, 28), "empty_row")),
    ],
)
def test_the_outcome_names_the_winner_the_scores_and_the_reason(game, text, move, outcome):
    winner, scores, reason = outcome
    assert game.outcome(game.position(text)) is None
    ended = game.play(game.position(text), move)
    assert game.outcome(ended) == Outcome(winner, scores, Termination(reason))


def test_kalah_can_capture_opposite_an_empty_house():
    text = "1-0-2-2-2-2-3-3-3-3-0-3-12-12-S"
    for capture_empty, store in (False, 12), (True, 13):
        game = Kalah(capture_empty=capture_empty)
        assert game.play(game.position(text), 0).stores == (store, 12)


def test_without_a_limit_the_quiet_count_keeps_counting():
    game = Oware(quiet_limit=None)
    state = game.position("0-0-0-0-0-1-0-0-0-0-0-1-23-23-S")
    for _ in range(1200):
        state = game.play(state, game.legal_moves(state)[0])
    assert (state.quiet, state.over, state.stores) == (1200, False, (23, 23))


@every_variant
def test_position_text_round_trips_to_the_end_of_the_game(variant):
    rng = random.Random(1)
    for _ in range(15):
        state = variant.initial_state()
        while not state.over and state.quiet < 300:
            state = variant.play(state, rng.choice(variant.legal_moves(state)))
            assert variant.position(str(state)) == state
