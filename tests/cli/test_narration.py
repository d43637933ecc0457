import random

import pytest

from oware_cli.narration import narrate, situation, trace
from oware_env import IllegalMoveError, Oware, make_game
from oware_env.records import Record

NAMES = ("You", "Easy")
KEPT = "so each side kept its own row."


@pytest.mark.parametrize(
    ("game", "position", "action", "sentences"),
    [
        ("oware", "4-4-4-4-4-4-4-4-4-4-4-4-0-0-S", 0, []),
        ("oware", "4-0-0-0-0-2-1-2-5-0-0-0-17-17-S", 5, ["You captured 5 seeds."]),
        ("oware", "1-4-0-0-0-0-3-0-0-0-0-1-20-19-N", 5, ["Easy captured 2 seeds."]),
        (
            "oware",
            "4-0-0-0-0-2-1-2-0-0-0-0-20-19-S",
            5,
            ["Grand slam: that move would take every seed in the other row, so it takes none."],
        ),
        (
            "oware",
            "0-0-0-0-0-1-3-0-0-0-0-4-20-20-S",
            5,
            ["Easy must feed the empty row: only moves that reach it are legal."],
        ),
        (
            "oware",
            "0-0-0-0-0-1-3-0-0-0-0-0-24-20-S",
            5,
            [
                f"Easy had no move that could feed the empty row, {KEPT}",
                "The game is a draw, 24 to 24.",
            ],
        ),
        (
            "oware",
            "4-0-0-0-0-1-1-0-5-0-0-0-24-13-S",
            5,
            [
                "You captured 2 seeds.",
                "A store holds more than half of the 48 seeds.",
                "You won, 26 to 13.",
            ],
        ),
        (
            "oware",
            "1-0-0-0-0-0-3-0-0-0-0-0-22-22-S-59",
            0,
            [f"60 moves in a row captured nothing, {KEPT}", "Easy won, 25 to 23."],
        ),
        (
            "kalah",
            "4-4-4-4-4-4-4-4-4-4-4-4-0-0-S",
            2,
            ["You earned an extra move: the last seed fell in the store."],
        ),
        (
            "kalah:capture_empty=true",
            "1-0-3-0-0-0-4-0-0-0-0-0-20-20-S",
            0,
            ["You captured 1 seed: the last seed fell in the empty pit B."],
        ),
        (
            "awari",
            "2-0-0-4-0-0-0-1-0-0-0-3-13-13-N",
            1,
            ["Easy captured 5 seeds: the last seed fell in the empty pit c, opposite 4 seeds."],
        ),
        (
            "kalah",
            "0-0-0-0-0-1-7-0-0-0-0-0-20-20-S",
            5,
            [f"A row is empty, {KEPT}", "Easy won, 27 to 21."],
        ),
        (
            "awari",
            "0-0-0-0-0-1-7-0-0-0-0-0-14-14-S",
            5,
            [
                "A row is empty, and the seeds left on the board count for nobody.",
                "You won, 15 to 14.",
            ],
        ),
    ],
)
def test_a_move_is_told_in_plain_sentences(game, position, action, sentences):
    assert narrate(make_game(game).position(position), action, NAMES) == sentences


def test_a_repetition_is_told_as_an_ending():
    start = Oware().position("1-0-0-0-0-0-1-0-0-0-0-0-24-22-S")
    circled = Record(Oware(), [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5], start, end_on_repetition=True)
    assert situation(circled.final, NAMES) == [
        f"The position repeated, {KEPT}",
        "You won, 25 to 23.",
    ]


def test_an_illegal_move_is_not_told():
    with pytest.raises(IllegalMoveError):
        narrate(Oware().initial_state(), 6, NAMES)


@pytest.mark.parametrize("name", ["oware", "awari:seeds=6", "kalah:seeds=6,capture_empty=true"])
def test_acting_out_a_trace_seed_by_seed_gives_the_next_state(name):
    game, rng = make_game(name), random.Random(0)
    for _ in range(30):
        state = game.initial_state()
        while not state.over:
            move = trace(state, rng.choice(game.legal_moves(state)))
            holes = [*state.board, *state.stores]
            assert holes[move.origin] == len(move.path)
            holes[move.origin] = 0
            for hole in move.path:
                holes[hole] += 1
            for pit, seeds in move.captured.items():
                holes[12 + state.turn] += seeds
                holes[pit] -= seeds
            for pit, seeds in move.swept.items():
                holes[12 + pit // 6] += seeds
                holes[pit] -= seeds
            state = move.after
            assert holes == [*state.board, *state.stores]
            assert state.over or not move.swept
