import copy
import dataclasses
import pickle

import numpy as np
import pytest
from reference import VARIANTS

from oware_env import Awari, IllegalMoveError, Kalah, Oware, State, make_game


def test_games_and_states_are_immutable_hashable_values(game):
    state = game.play(game.initial_state(), 2)
    twin = make_game(game.name).play(game.initial_state(), 2)
    assert len({state, twin, copy.deepcopy(state), pickle.loads(pickle.dumps(state))}) == 1
    assert state != game.initial_state()
    assert len({game, make_game(game.name), pickle.loads(pickle.dumps(game))}) == 1
    with pytest.raises(AttributeError, match="immutable"):
        state.turn = 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        game.seeds = 2


def test_position_text_has_the_layout_that_other_programs_use():
    game = Oware()
    state = game.position("4-4-4-4-4-0-5-5-5-5-4-4-0-0-N")
    assert state == game.position([4, 4, 4, 4, 4, 0, 5, 5, 5, 5, 4, 4], turn=1)
    assert str(state) == "4-4-4-4-4-0-5-5-5-5-4-4-0-0-N"
    assert str(game.play(game.initial_state(), 5)) == "4-4-4-4-4-0-5-5-5-5-4-4-0-0-N-1"
    assert game.position(" 4 - 4-4-4-4-0-5-5-5-5-4-4-0-0-n\n") == state
    assert eval(repr(state)) == state


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_a_game_round_trips_as_text(variant):
    assert make_game(str(variant)) == variant


def test_game_text_is_forgiving_about_case_and_spaces():
    assert make_game(" Kalah: seeds = 3, capture-empty=True") == Kalah(3, True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Oware(quiet_limit=0), "from 1 to 250, not 0"),
        (lambda: Oware(quiet_limit=251), "from 1 to 250, not 251"),
        (lambda: Awari(seeds=7), "seeds must be a whole number from 1 to 6, not 7"),
        (lambda: Kalah(seeds=2.0), "not 2.0"),
        (lambda: Kalah(seeds=True), "not True"),
        (lambda: Kalah(capture_empty="no"), "True or False, not 'no'"),
        (lambda: make_game("owari"), "unknown game 'owari'.*oware, awari, kalah"),
        (lambda: make_game("oware:rows=3"), "unknown oware option 'rows'.*quiet_limit"),
        (lambda: make_game("awari:seeds=many"), "not 'many'"),
        (lambda: make_game(3), "a game must be"),
        (lambda: Oware().position([4] * 11 + [3]), "holds 47 seeds, but oware has 48"),
        (lambda: Oware().position([4] * 11), "board must be 12 seed counts"),
        (lambda: Oware().position(None), "board must be 12 seed counts"),
        (lambda: Oware().position([-1, 9] + [4] * 10), "from 0 to 48, not -1"),
        (lambda: Oware().position([4.0] * 12), "not 4.0"),
        (lambda: Oware().position([4] * 12, stores=(0,)), "stores must be 2"),
        (lambda: Oware().position([4] * 12, turn=2), "turn must be .* not 2"),
        (lambda: Oware().position([4] * 12, quiet=61), "from 0 to 60, not 61"),
        (lambda: Kalah().position([4] * 12, quiet=1), "from 0 to 0, not 1"),
        (lambda: Oware().position("4-4-4-S"), "cannot read the position '4-4-4-S'"),
        (lambda: Oware().position("4-" * 12 + "0-x-S"), "not 'X'"),
        (lambda: Oware().position("4-" * 12 + "0-0-S", turn=1), "already holds"),
        (lambda: Kalah().play(Oware().initial_state(), 0), "belongs to oware, not to kalah"),
        (lambda: Kalah(6).play(Kalah().initial_state(), 0), "holds 48 seeds"),
        (lambda: Oware().legal_moves([4] * 12), "expected a State"),
    ],
)
def test_bad_input_names_the_value_and_what_is_allowed(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_state_cannot_be_forged():
    with pytest.raises(TypeError, match=r"game\.position"):
        State((4,) * 12)


@pytest.mark.parametrize(
    ("text", "action", "message"),
    [
        ("1-0-3-0-2-0-0-0-0-0-0-0-21-21-S", 1, r"that pit is empty \(legal actions: 4\)"),
        ("1-0-3-0-2-0-0-0-0-0-0-0-21-21-S", 0, "must be fed"),
        ("3-0-0-0-0-0-0-4-0-0-0-0-25-16-N", 1, "the game is over"),
        *[("4-" * 12 + "0-0-S", bad, "from 0 to 5") for bad in (6, -1, 1.0, True, "1", None)],
    ],
)
def test_an_illegal_move_says_why(text, action, message):
    with pytest.raises(IllegalMoveError, match=message):
        Oware().play(Oware().position(text), action)


def test_numpy_integers_are_welcome(game):
    start = game.position(np.array(game.initial_state().board), np.zeros(2, np.uint8), np.int8(0))
    assert game.play(start, np.uint8(3)) == game.play(start, np.array(3)) == game.play(start, 3)


def test_a_position_that_the_rules_have_ended_comes_back_finished():
    state = Oware().position("1-1-0-0-0-0-0-0-0-0-0-0-23-23-S")
    assert (state.over, state.stores) == (True, (25, 23))
