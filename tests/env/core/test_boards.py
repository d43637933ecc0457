"""Other widths, seed counts and grand-slam rules."""

import pickle

import pytest

from oware_env import Awari, IllegalMoveError, Kalah, Oware, States, Termination, make_game, records
from oware_env.notation import read_move

SEQUENCES_OF_4_6_AND_8 = {
    "oware:pits=3": (71, 471, 2845),
    "oware:pits=4,seeds=3": (195, 2168, 23210),
    "oware:pits=5,seeds=3": (457, 7816, 127230),
    "oware:seeds=3": (971, 23555, 543753),
    "oware:pits=3,seeds=2": (32, 152, 680),
    "oware:pits=3,seeds=2,grand_slam=forbidden": (29, 141, 630),
    "oware:pits=3,seeds=2,grand_slam=capture": (29, 143, 642),
    "awari:pits=4": (158, 1514, 14241),
    "kalah:pits=4,seeds=3": (158, 1510, 14102),
}


@pytest.mark.parametrize("text", SEQUENCES_OF_4_6_AND_8)
def test_the_known_counts_of_move_sequences(text):
    states = States.initial(text, 1)
    counts = [len(states := states.expand()[0]) for _ in range(8)]
    assert tuple(counts[3::2]) == SEQUENCES_OF_4_6_AND_8[text]
    assert str(make_game(text)) == text
    assert pickle.loads(pickle.dumps(states)) == states


def test_each_rule_treats_a_grand_slam_in_its_own_way():
    void, capture, forbidden = (
        Oware(pits=3, seeds=2, grand_slam=rule).position("1-0-1-1-0-0-5-4-S")
        for rule in ("void", "capture", "forbidden")
    )
    assert str(void.game.play(void, 2)) == "1-0-0-2-0-0-5-4-N-1"
    assert capture.game.outcome(capture.game.play(capture, 2)).scores == (7, 4)
    assert forbidden.game.legal_moves(forbidden) == (0,)
    with pytest.raises(IllegalMoveError, match="would capture all of the opponent's seeds"):
        forbidden.game.play(forbidden, 2)


def test_a_forbidden_grand_slam_captures_when_there_is_no_other_move():
    game = Oware(pits=3, seeds=2, grand_slam="forbidden")
    after = game.play(game.position("0-0-1-1-0-0-5-5-S"), 2)
    assert (after.stores, game.outcome(after).reason) == ((7, 5), Termination.MAJORITY)
    assert pickle.loads(pickle.dumps(States([after])))[0] == after


def test_the_usual_games_are_written_without_their_default_options():
    assert list(map(repr, (Oware(30), Kalah(3)))) == [
        "Oware(quiet_limit=30)",
        "Kalah(seeds=3, capture_empty=False)",
    ]
    assert "Pits" not in (text := records.dumps(records.Record("oware", [0])))
    assert '[OwareEnvFormat "2"]' in text


@pytest.mark.parametrize("text", [*SEQUENCES_OF_4_6_AND_8, "oware:grand_slam=capture"])
def test_a_record_keeps_the_board_and_the_rule(text):
    game = make_game(text)
    record = records.Record(game, [1, game.legal_moves(game.play(game.initial_state(), 1))[0]])
    assert records.loads(written := records.dumps(record)) == [record]
    assert '[OwareEnvFormat "2"]' in written


@pytest.mark.parametrize("version", ['[OwareEnvFormat "1"]', ""])
def test_an_old_record_that_described_itself_with_a_new_tag_opens_whole(version):
    (record,) = records.loads(f'{version} [Pits "carved"] [GrandSlam "no"] 1. A a')
    assert (record.game.pits, record.tags) == (6, {"Pits": "carved", "GrandSlam": "no"})
    assert records.loads(records.dumps(record)) == [record]
    with pytest.raises(ValueError, match="written from the game"):
        records.dumps(records.Record("oware:pits=4", tags=record.tags))
    with pytest.raises(ValueError, match="written from the game"):
        records.Record("oware", tags={"Pits": 4})


MINI = Oware(pits=4, seeds=3)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: Oware(pits=7), "pits .* 2 to 6.* 7"),
        (lambda: Awari(pits=1), "pits .* 2 to 6.* 1"),
        (lambda: make_game("oware:seeds=7"), "seeds .* 1 to 6.* 7"),
        (lambda: make_game("oware:grand_slam=illegal"), "illegal.*forbidden"),
        (lambda: make_game("kalah:grand_slam=void"), "kalah option.*grand_slam"),
        (lambda: MINI.position(str(Oware().initial_state())), "has 12 pits.*pits=4.*8 pits"),
        (lambda: Oware().position(str(MINI.initial_state())), "has 8 pits.*oware.*12 pits"),
        (lambda: MINI.position([2] * 12), "8 seed counts in oware:pits=4"),
        (lambda: Oware().position([2] * 8), "12 seed counts in oware,"),
        (lambda: Oware().play(Oware(seeds=3).initial_state(), 0), "oware:seeds=3, not to oware"),
        (lambda: records.Record(MINI, [7]), "0 to 3"),
        (
            lambda: MINI.play(Oware(seeds=2).initial_state(), 0),
            "oware:seeds=2, not to oware:pits=4",
        ),
        (lambda: MINI.play(MINI.initial_state(), 4), "0 to 3"),
        (lambda: read_move(MINI.initial_state(), "E"), "has only 4 pits"),
        (lambda: States.from_arrays(MINI, [[2] * 12]), r"\(n, 8\), not \(1, 12\)"),
        (lambda: States.from_packed(MINI, States.initial(Oware(seeds=2), 1).packed), "pits=4"),
        (lambda: records.loads('[Pits "4"] 1. F'), "has only 4 pits"),
        (lambda: records.loads('[Pits "9"] 1. A'), "2 to 6.* 9"),
    ],
)
def test_what_is_for_another_board_gets_an_error_that_names_both(use, message):
    with pytest.raises(ValueError, match=message):
        use()


def test_minioware_can_be_named():
    assert str(make_game("MiniOware")) == "oware:pits=4,seeds=3"
    assert str(make_game("minioware:seeds=2,quiet_limit=9")) == "oware:pits=4,quiet_limit=9,seeds=2"
