"""The public kernels, called from Python and from Numba code that is not ours."""

import collections
import inspect

import numba
import numpy as np
import pytest
import reference
from reference import VARIANTS, mixed_states, plain

from oware_env import Oware, States, kernels

START, RULES = Oware().initial_state().packed, Oware().rules


def describe(positions, row, rules):
    position = kernels.position_at(positions, row)
    moves = kernels.legal_moves(position, rules)
    return (
        [kernels.seeds_at(position, player, pit) for player in range(2) for pit in range(7)],
        [action for action in range(-70, 70) if kernels.has_move(moves, action)],
        kernels.turn_of(position),
        kernels.is_over(position),
        (kernels.margin_for(position, 0), kernels.margin_for(position, 1)),
        (kernels.result_for(position, 0), kernels.result_for(position, 1)),
    )


def play_into(positions, row, position, action, rules):
    kernels.set_position(positions, row, kernels.play(position, action, rules))


def key(positions, row):
    return kernels.key_of(kernels.position_at(positions, row))


def seeds(position, player, pit):
    return kernels.seeds_at(position, player, pit)


def random_moves(position, noise, count, rules):
    actions = []
    for _ in range(count):
        noise = kernels.next_noise(noise)
        actions.append(kernels.random_move(position, noise, rules))
    return actions


OWN = [describe, play_into, key, seeds, random_moves]
COMPILED = {function: numba.njit(function) for function in OWN}


@pytest.fixture(params=["python", "numba"])
def call(request):
    return lambda function, *given: (COMPILED[function] if request.param == "numba" else function)(
        *given
    )


def test_these_tests_call_every_public_kernel():
    source = "".join(map(inspect.getsource, OWN))
    assert [name for name in kernels.__all__ if f"kernels.{name}(" not in source] == []


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_a_position_reads_as_the_plain_rules_say(call, variant):
    listed = mixed_states(variant, 60)
    packed = States(listed).packed
    for row, state in enumerate(map(plain, listed)):
        (south, north), lacking = state.stores, [0] * (6 - variant.pits)
        assert call(describe, packed, row, variant.rules) == (
            [
                *state.board[: variant.pits],
                *lacking,
                south,
                *state.board[variant.pits :],
                *lacking,
                north,
            ],
            list(reference.legal_moves(variant, state)),
            state.turn,
            state.over,
            (south - north, north - south),
            (reference.result(state, 0), reference.result(state, 1)),
        )


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_played_positions_come_back_as_states(call, variant):
    moves = [
        (state, action)
        for state in mixed_states(variant, 60)
        for action in reference.legal_moves(variant, plain(state))
    ]
    written = np.zeros_like(States.initial(variant, len(moves)).packed)
    for row, (state, action) in enumerate(moves):
        call(play_into, written, row, state.packed, action, variant.rules)
    expected = [reference.play(variant, plain(state), action) for state, action in moves]
    assert list(map(plain, States.from_packed(variant, written))) == expected


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int32, np.uint64])
def test_an_action_may_be_any_kind_of_integer(call, kind):
    written = States.initial("oware", 1).packed.copy()
    call(play_into, written, 0, START, kind(5), RULES)
    assert str(States.from_packed("oware", written)[0]) == "4-4-4-4-4-0-5-5-5-5-4-4-0-0-N-1"


def test_a_row_of_packed_states_is_a_position():
    row = States([Oware().position("0-8-4-4-4-4-4-4-4-4-4-4-0-0-S")]).packed[0]
    assert (kernels.turn_of(row), kernels.is_over(row), kernels.seeds_at(row, 0, 1)) == (0, 0, 8)
    assert kernels.seeds_at(kernels.play(row, 5, RULES), 1, 0) == 5


def test_keys_are_those_of_states_and_equal_only_for_equal_positions(call, game):
    listed = mixed_states(game, 200) * 2
    states = States(listed)
    keys = [call(key, states.packed, row) for row in range(len(listed))]
    assert keys == states.keys().tolist()
    assert len(set(keys)) == len(set(map(plain, listed)))


@pytest.mark.parametrize(
    ("text", "legal"),
    [("0-8-4-4-0-8-4-4-4-4-4-4-0-0-S", [1, 2, 3, 5]), ("1-0-0-0-2-1-0-0-0-0-0-0-22-22-S", [4, 5])],
)
def test_random_moves_are_even_over_the_legal_ones_and_follow_the_noise(call, text, legal):
    position = Oware().position(text).packed
    actions = call(random_moves, position, 0, 4000, RULES)
    even = dict.fromkeys(legal, 4000 / len(legal))
    assert dict(collections.Counter(actions)) == pytest.approx(even, rel=0.1)
    assert actions[:50] == random_moves(position, 0, 50, RULES)
    assert actions[:50] != call(random_moves, position, 1, 50, RULES)


def test_the_next_noise_is_splitmix64s():
    assert kernels.next_noise(0) % 2**64 == 0xE220_A839_7B1D_CDAF


@pytest.mark.parametrize(
    ("text", "action"),
    [
        *(("0-8-4-4-4-4-4-4-4-4-4-4-0-0-S", action) for action in (0, 6, -1, 65, 2**40 + 1)),
        ("1-0-0-0-0-3-0-0-0-0-0-0-22-22-S", 0),
        ("3-0-0-0-0-0-0-4-0-0-0-0-25-16-N", 1),
    ],
)
def test_an_illegal_move_raises(call, text, action):
    written = States.initial("oware", 1).packed.copy()
    with pytest.raises(ValueError, match="illegal action"):
        call(play_into, written, 0, Oware().position(text).packed, action, RULES)


@pytest.mark.parametrize("pit", [-1, 7])
def test_a_pit_off_the_board_raises(call, pit):
    with pytest.raises(ValueError, match="a pit from 0 to 5, or 6, of player 0 or 1"):
        call(seeds, START, 0, pit)


@numba.njit
def best_margin(position, depth, player, rules):
    if depth == 0 or kernels.is_over(position):
        return kernels.margin_for(position, player)
    sign, best = 1 if kernels.turn_of(position) == player else -1, -99
    for action in range(6):
        if kernels.has_move(kernels.legal_moves(position, rules), action):
            after = kernels.play(position, action, rules)
            best = max(best, sign * best_margin(after, depth - 1, player, rules))
    return sign * best


def test_a_users_recursive_search_finds_the_plain_values(game):
    for state in reference.random_states(game, 20):
        expected = max(reference.move_values(game, plain(state), 3).values())
        assert best_margin(state.packed, 3, state.turn, game.rules) == expected
