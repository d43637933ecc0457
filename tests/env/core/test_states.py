import copy
import itertools
import pickle

import numpy as np
import pytest
import reference
from reference import VARIANTS, mixed_states, plain

from oware_env import Awari, IllegalMoveError, Kalah, Oware, States

ARRAYS = ["boards", "stores", "turns", "quiet", "over", "masks", "results", "packed"]
START = Oware().initial_state()
FIRST_PIT_EMPTY = Oware().position("0-8-4-4-4-4-4-4-4-4-4-4-0-0-S")
MUST_FEED = Oware().position("1-0-0-0-0-3-0-0-0-0-0-0-22-22-S")
FINISHED = Oware().position("3-0-0-0-0-0-0-4-0-0-0-0-25-16-N")
ROW = [4] * 12


@pytest.fixture(params=VARIANTS, ids=str)
def variant(request):
    return request.param


@pytest.fixture
def listed(variant):
    return mixed_states(variant, 120)


def plains(states):
    columns = map(tuple, states.boards), map(tuple, states.stores), states.turns, states.quiet
    return list(map(reference.Plain, *columns, states.over))


def test_the_arrays_describe_each_state(variant, listed):
    states = States(listed)
    assert (states.game, len(states), list(states)) == (variant, len(listed), listed)
    assert plains(states) == [plain(state) for state in listed]
    legal = [reference.legal_moves(variant, plain(state)) for state in listed]
    assert [tuple(np.flatnonzero(mask)) for mask in states.masks] == legal
    assert states.results.tolist() == [reference.result(plain(state)) for state in listed]
    assert {-1, 1} <= set(states.results[states.over])
    assert states.masks.dtype == states.over.dtype == np.bool_


def test_play_moves_the_live_states_and_keeps_the_finished(variant, listed):
    states, expected, rng = States(listed), list(map(plain, listed)), np.random.default_rng(0)
    for _ in range(20):
        actions = [rng.choice(reference.legal_moves(variant, s) or [-1, 0, 77]) for s in expected]
        states = states.play(np.array(actions))
        expected = [
            state if state.over else reference.play(variant, state, int(action))
            for state, action in zip(expected, actions, strict=True)
        ]
        assert plains(states) == expected


def test_expand_gives_every_legal_move_by_state_and_then_by_action(variant, listed):
    children, parents, actions = States(listed).expand()
    assert list(zip(parents, actions, plains(children), strict=True)) == [
        (row, action, reference.play(variant, state, action))
        for row, state in enumerate(map(plain, listed))
        for action in reference.legal_moves(variant, state)
    ]


@pytest.mark.parametrize("encoding", ["onehot", "counts"])
def test_observations_are_the_movers_or_those_of_the_players_named(variant, listed, encoding):
    states, mixed = States(listed), np.arange(len(listed)) % 2
    turns = [state.turn for state in listed]
    for given, players in (None, turns), (0, 0 * mixed), (1, 0 * mixed + 1), (mixed, mixed):
        expected = [
            reference.observation(variant, plain(state), encoding, player)
            for state, player in zip(listed, players, strict=True)
        ]
        each = given if given is mixed else [given] * len(listed)
        singly = [variant.observe(s, encoding, p) for s, p in zip(listed, each, strict=True)]
        for seen in states.observe(encoding, given), np.array(singly):
            assert seen.dtype == np.float32
            np.testing.assert_allclose(seen, expected, atol=1e-6)


def test_the_default_observation_is_the_movers_onehot():
    state = Oware().play(START, 5)
    expected = pytest.approx(reference.observation(Oware(), plain(state), "onehot", 1))
    assert Oware().observe(state).tolist() == expected
    assert States([state]).observe()[0].tolist() == expected


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint64, ">i4", object])
def test_states_are_rebuilt_from_their_arrays_of_any_integer_type(game, dtype):
    listed = mixed_states(game, 60)
    *columns, _ = zip(*map(plain, listed), strict=True)
    rebuilt = States.from_arrays(game, *(np.array(c, dtype, order="F") for c in columns))
    assert plains(rebuilt) == list(map(plain, listed))


def test_from_arrays_ends_a_game_that_the_rules_end_and_shares_single_values():
    states = States.from_arrays("kalah", [[0] * 6 + [1] * 6, [1, 0] * 6], (22, 20), 1)
    assert plains(states) == [
        ((0,) * 12, (22, 26), 1, 0, True),
        ((1, 0) * 6, (22, 20), 1, 0, False),
    ]


def test_initial_repeats_the_first_position_and_concatenate_keeps_the_order():
    assert plains(States.initial("awari:seeds=2", 3)) == [((2,) * 12, (0, 0), 0, 0, False)] * 3
    parts = States([FINISHED, MUST_FEED]), States.initial("oware", 0), States.initial("oware", 1)
    assert list(States.concatenate(iter(parts))) == [FINISHED, MUST_FEED, START]


def test_keys_are_equal_exactly_when_states_are(variant, listed):
    children = States(listed).expand()[0]
    states = States.concatenate([States(listed), children, children.expand()[0], children[::3]])
    described, keys = plains(states), states.keys().tolist()
    pairs = set(zip(described, keys, strict=True))
    assert len(pairs) == len(set(described)) == len(set(keys)) < len(states)


@pytest.mark.parametrize(
    ("game", "quiet"),
    [(Oware(250), [0, 1, 128, 249]), (Oware(None), [0, 255, 256, 511])],
    ids=str,
)
def test_keys_tell_apart_states_that_differ_in_one_part(game, quiet):
    boards, stores = [[1, 0] * 6, [0, 1] * 6], [(21, 21), (20, 22), (22, 20)]
    rows = list(itertools.product(boards, stores, (0, 1), quiet))
    assert len(set(States.from_arrays(game, *zip(*rows, strict=True)).keys())) == len(rows)


def test_the_most_lopsided_boards_of_the_largest_game_have_keys_of_their_own():
    boards = [np.bincount([big] * 71 + [(big + 6) % 12], minlength=12) for big in range(12)]
    states = States.from_arrays("kalah:seeds=6", boards * 2, turns=[0] * 12 + [1] * 12)
    assert len(set(states.keys())) == 24


def test_an_integer_gives_a_state_and_other_indices_give_states():
    listed = mixed_states(Kalah(), 8)
    states = States(listed)
    assert [states[0], states[-1], states[np.uint8(3)]] == [listed[0], listed[-1], listed[3]]
    for index, rows in [
        (slice(None, None, -3), [9, 6, 3, 0]),
        ([4, 4, -1], [4, 4, 9]),
        (np.array([2, 1], np.uint8), [2, 1]),
        (np.arange(10) % 4 == 1, [1, 5, 9]),
        ([True] + [False] * 9, [0]),
        ([], []),
    ]:
        assert states[index] == States([listed[row] for row in rows], "kalah")
        assert plains(states[index]) == [plain(listed[row]) for row in rows]


@pytest.mark.parametrize("index", [3, -4, [0, 3]], ids=str)
def test_an_index_past_the_end_is_refused(index):
    with pytest.raises(IndexError):
        States.initial("oware", 3)[index]


@pytest.mark.parametrize("index", [1.0, True, None, "0", (0, 1), [0.5], [[0]], [True]], ids=repr)
def test_an_index_of_the_wrong_kind_is_refused(index):
    with pytest.raises(TypeError, match="3 states take an integer, a slice"):
        States.initial("oware", 3)[index]


def test_no_states_are_as_usable_as_many(game):
    for none in (
        States([], game),
        States.initial(game, 0),
        States.from_arrays(game, np.empty((0, 12), int)),
        States([s for s in mixed_states(game, 4) if s.over]).expand()[0],
    ):
        shapes = [getattr(none, name).shape for name in ARRAYS[:-1]]
        assert shapes == [(0, 12), (0, 2), (0,), (0,), (0,), (0, 6), (0,)]
        assert (none.observe("counts").shape, none.keys().shape, list(none)) == ((0, 16), (0,), [])
        assert [len(part) for part in none.expand()] == [0, 0, 0]
        assert none.play([]) == pickle.loads(pickle.dumps(none)) == States([], game)


@pytest.mark.parametrize("make", [States, States.concatenate])
def test_nothing_at_all_does_not_name_a_game(make):
    with pytest.raises(ValueError, match="with no states there is no game"):
        make([])


@pytest.mark.parametrize("name", ARRAYS)
def test_an_array_cannot_be_written_to(name):
    states = States([START, FINISHED])
    for each in states, states[[0]], states.expand()[0], copy.deepcopy(states):
        with pytest.raises(ValueError, match="read-only"):
            getattr(each, name)[0] = 0


def test_no_attribute_can_be_replaced():
    states = States([START])
    for name in "game", *ARRAYS:
        with pytest.raises(AttributeError):
            setattr(states, name, getattr(States([FINISHED]), name))


def test_states_share_nothing_that_the_caller_can_change():
    boards, packed, actions = np.full((1, 12), 4), States([START]).packed.copy(), np.array([77])
    made = States.from_arrays("oware", boards), States.from_packed("oware", packed)
    boards[:] = packed[:] = 0
    for states in made:
        states.play([0]), states.expand()
        states.observe()[:] = states.keys()[:] = 9
        assert list(states) == [START]
        assert states.observe().max() == 1
        with pytest.raises(IllegalMoveError):
            states.play(actions)
    assert actions.tolist() == [77]


def test_pickles_and_copies_hold_the_same_states(listed):
    states = States(listed)
    for twin in pickle.loads(pickle.dumps(states)), copy.deepcopy(states), States(states):
        assert (twin, list(twin)) == (states, listed)
    assert states != states[::-1]


def test_the_same_rows_under_other_rules_are_other_states():
    assert States.initial(Awari(4), 2) != States.initial(Kalah(4), 2)


def test_states_made_under_other_options_are_adopted_and_judged_afresh():
    states = States.from_arrays("oware", [ROW] * 3, quiet=[0, 5, 6])
    assert States(states[:2], Oware(5)).over.tolist() == [False, True]
    with pytest.raises(ValueError, match=r"row 2: the quiet count.* from 0 to 5, not 6"):
        States(states, Oware(5))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"boards": [ROW, [5, *ROW[1:]]]}, "row 1: the position holds 49 seeds, but oware has 48"),
        ({"boards": [ROW, [0] * 12]}, "row 1: the position holds 0 seeds"),
        ({"stores": [(0, 0), (0, 1)]}, "row 1: the position holds 49 seeds"),
        ({"boards": [ROW, [-1, 9, *ROW[2:]]]}, "row 1: a count in board .* not -1"),
        ({"boards": [ROW, [260, *ROW[1:]]]}, "row 1: a count in board .* not 260"),
        ({"boards": [ROW, [2**62] * 4 + [6] * 8]}, f"row 1: a count in board .* not {2**62}"),
        ({"boards": [ROW, [2**63, *ROW[1:]]]}, f"row 1: a count in board .* not {2**63}"),
        ({"boards": [ROW, [10**30, *ROW[1:]]]}, f"row 1: a count in board .* not {10**30}"),
        ({"boards": np.uint8([ROW, [48] * 6 + [16] + [0] * 5])}, "row 1: .* holds 304 seeds"),
        ({"stores": [(0, 0), (-3, 3)]}, "row 1: a count in stores .* not -3"),
        ({"boards": [ROW, [4.5, *ROW[1:]]]}, "row 1: a count in board .* not 4.5"),
        ({"boards": [ROW, [None, *ROW[1:]]]}, "row 1: a count in board .* not None"),
        ({"boards": [ROW, ["4", *ROW[1:]]]}, "row 1: a count in board .* not '4'"),
        ({"boards": np.full((2, 12), 4.0)}, "row 0: a count in board .* not 4.0"),
        ({"boards": np.ones((2, 12), bool)}, "row 0: a count in board .* not True"),
        ({"boards": [ROW, ROW[1:]]}, "row 1: board must be 12 seed counts"),
        ({"boards": [ROW, 4]}, "row 1: board must be 12 seed counts"),
        ({"stores": [(0, 0), (0,)]}, "row 1: stores must be 2 seed counts"),
        ({"boards": [ROW] * 3, "stores": [(0, 0), (0,), (0, 0)]}, "row 1: stores must be 2 seed"),
        ({"boards": ROW}, r"boards must have shape \(n, 12\), not \(12,\)"),
        ({"boards": np.full((2, 2, 6), 4)}, r"boards must have shape \(n, 12\), not \(2, 2, 6\)"),
        ({"boards": None}, r"boards must have shape \(n, 12\)"),
        ({"stores": np.zeros((3, 2), int)}, r"stores must have shape \(2, 2\), not \(3, 2\)"),
        ({"turns": [0]}, r"turns must have shape \(2,\), not \(1,\)"),
        ({"turns": [0, 2]}, "row 1: turn .* from 0 to 1, not 2"),
        ({"turns": [0, 0.5]}, "row 1: turn .* not 0.5"),
        ({"quiet": [0, -1]}, "row 1: the quiet count .* not -1"),
        ({"quiet": [0, 61]}, "row 1: the quiet count .* from 0 to 60, not 61"),
        ({"game": "kalah", "quiet": [0, 1]}, "row 1: the quiet count of kalah"),
    ],
)
def test_bad_arrays_are_refused_with_the_row_and_the_cause(given, message):
    with pytest.raises(ValueError, match=message):
        States.from_arrays(**{"game": "oware", "boards": [ROW, ROW]} | given)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: States([START, Kalah().initial_state()]), "row 1 is of kalah, but row 0 .* oware"),
        (lambda: States([START, Oware(5).initial_state()]), "row 1 is of oware:quiet_limit=5"),
        (lambda: States([START], "kalah"), "row 0: .* belongs to oware, not to kalah"),
        (lambda: States(States([START]), "kalah"), "row 0: .* belongs to oware, not to kalah"),
        (lambda: States([START, ROW]), "row 1: expected a State"),
        (lambda: States(START), "expected a sequence of states"),
        (lambda: States(str(START)), "expected a sequence of states"),
        (lambda: States.concatenate([States([START]), [START]]), "part 1: expected a States"),
        (
            lambda: States.concatenate([States([START]), States.initial("awari", 0)]),
            "part 1 is of awari, but part 0 is of oware",
        ),
        (lambda: States.initial("oware", -1), "number of states .* not -1"),
        (lambda: States.initial("oware", 10**12), f"number of states .* not {10**12}"),
        (lambda: States.initial("oware", 2.0), "number of states .* not 2.0"),
        (lambda: States([START] * 2).observe("pixels"), "unknown encoding 'pixels'"),
        (lambda: States([START] * 2).observe(player=[0, 2]), "row 1: player .* not 2"),
        (lambda: States([START] * 2).observe(player=0.5), "player .* not 0.5"),
        (lambda: States([START] * 2).observe(player=[0]), r"player must have shape \(2,\)"),
        (lambda: Oware().observe(START, "pixels"), "unknown encoding 'pixels'"),
        (lambda: Oware().observe(START, player=2), "player .* not 2"),
        (lambda: Kalah().observe(START), "belongs to oware, not to kalah"),
    ],
)
def test_other_bad_input_is_refused_with_the_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([0, 0, 5], "row 1: action 0 is illegal in 0-8-.* that pit is empty"),
        (np.array([0, 1, 0]), "row 2: action 0 is illegal .* must be fed"),
        (np.array([0, 6, 5]), "row 1: .* from 0 to 5, not 6"),
        (np.array([0, -1, 5]), "row 1: .* not -1"),
        (np.array([0, 65, 5]), "row 1: .* not 65"),
        (np.array([0, 2**64 - 1, 5], np.uint64), f"row 1: .* not {2**64 - 1}"),
        ([0, 2**64 + 1, 5], f"row 1: .* not {2**64 + 1}"),
        ([0, 1.0, 5], "row 1: .* not 1.0"),
        ([0, True, 5], "row 1: .* not True"),
        ([0, None, 5], "row 1: .* not None"),
        (np.array([0.0, 1.0, 5.0]), "row 0: .* not 0.0"),
    ],
)
def test_an_illegal_action_is_refused_with_its_row(actions, message):
    with pytest.raises(IllegalMoveError, match=message):
        States([START, FIRST_PIT_EMPTY, MUST_FEED]).play(actions)


@pytest.mark.parametrize("actions", [0, None, "00", [0], [0] * 3, np.zeros((2, 1), int)], ids=repr)
def test_play_wants_one_action_for_each_state(actions):
    with pytest.raises(ValueError, match="actions must be 2 integers, one for each state"):
        States([START] * 2).play(actions)


def test_a_flipped_bit_is_refused_or_gives_another_sound_state(variant):
    refused = 0
    for state in mixed_states(variant, 4):
        for bit in range(8 * States([state]).packed.nbytes):
            packed = States([state] * 2).packed.copy()
            packed[1].view(np.uint8)[bit // 8] ^= 1 << bit % 8
            try:
                found = States.from_packed(variant, packed)[1]
            except ValueError as error:
                refused += str(error).startswith(f"row 1 is not a position of {variant}")
            else:
                assert plain(found) == plain(variant.position(*plain(found)[:4]))
    assert refused >= 5 * 128


def test_from_packed_refuses_unwritten_rows_other_games_and_other_arrays():
    packed = States.initial("oware", 3).packed
    for filler in 0, -1:
        with pytest.raises(ValueError, match=r"row 3 .* damaged, unwritten or another game's"):
            States.from_packed("oware", np.vstack([packed, np.full_like(packed, filler)]))
    with pytest.raises(ValueError, match="row 0 is not a position of awari"):
        States.from_packed("awari", packed)
    for other in packed.astype(float), packed[0], packed[:, 1:], packed[None], None:
        with pytest.raises(ValueError, match=r"expected an array like states\.packed"):
            States.from_packed("oware", other)
