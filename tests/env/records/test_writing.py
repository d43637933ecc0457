import os
import pickle
import random
import re
from pathlib import Path

import numpy as np
import pytest

from oware_env import Awari, IllegalMoveError, Kalah, Oware, Termination
from oware_env.records import Record, dumps, loads, read, write

SAMPLE = Path(__file__).parents[2] / "data" / "formats" / "record-1.ogn"
GAMES = [Oware(), Oware(7), Oware(None), Awari(), Awari(1), Kalah(), Kalah(6, capture_empty=True)]
AWKWARD = [*'"[]\\{}();%#* \n\r\taBé孙\x00\x1b', "[%moves", "25-23", '[Event "x"]', "long" * 25]
CHASE = Oware().position("0-0-0-0-0-1-0-0-0-0-0-1-23-23-S")
LAP = [5, 5, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


def random_record(rng):
    def text():
        return "".join(rng.choices(AWKWARD, k=rng.randrange(8)))

    game = rng.choice(GAMES)
    states, moves = [game.initial_state()], []
    for _ in range(rng.choice([0, 9, 300, 300, 300])):
        if not states[-1].over:
            moves.append(rng.choice(game.legal_moves(states[-1])))
            states.append(game.play(states[-1], moves[-1]))
    first = rng.choice([0, rng.randrange(len(states))])
    moves = moves[first:]
    comments = {index: text() for index in range(len(moves)) if rng.random() < 0.1}
    tags = {"South": text(), "Note": text()}
    record = Record(game, moves, states[first], tags, comments, end_on_repetition=False)
    assert record.states() == states[first:]
    return record


@pytest.mark.filterwarnings("error::oware_env.records.RecordWarning")
def test_random_records_come_back_as_they_were_written():
    rng = random.Random(0)
    records = [random_record(rng) for _ in range(400)]
    text = dumps(records)
    assert loads(text.encode()) == records
    assert text == "".join(map(dumps, records))
    assert pickle.loads(pickle.dumps(records)) == records


def test_the_eight_tags_come_first_and_in_order():
    tags = {"Annotator": "x", "North": "easy", "South": "ruthless"}
    assert dumps(Record(Oware(), [5, 5, 1, 4, 1, 2], None, tags, {3: "a comment"})) == (
        '[Variant "Oware Abapa"]\n[Event "?"]\n[Site "?"]\n[Date "?"]\n[Round "?"]\n'
        '[South "ruthless"]\n[North "easy"]\n[Result "*"]\n'
        '[QuietLimit "60"]\n[OwareEnvFormat "2"]\n[Annotator "x"]\n\n'
        "1. F f 2. B e { a comment } 3. B c\n\n"
    )


def test_the_stored_sample_of_format_1_opens():
    won, played_on, repeated, kalah, awari = read(SAMPLE)
    assert str(won.final) == "1-2-1-1-1-0-0-0-0-0-1-1-33-7-N"
    assert won.tags == {"South": "Aualé", "North": 'Kofi "K" Mensah', "Date": "2024.03.01"}
    assert won.comments == {8: "a bad move to allow"}
    assert (len(played_on.moves), played_on.final.quiet) == (14, 17)
    assert repeated.outcome.reason == Termination.REPETITION
    assert (kalah.game, kalah.moves) == (Kalah(3, capture_empty=True), (3, 5, 1))
    assert str(awari.final) == "0-4-0-4-3-3-0-4-4-0-4-4-0-6-S"


def test_captures_are_marked_and_the_result_ends_the_moves():
    text = dumps(read(SAMPLE)[0])
    assert "3. A d+2 4. E+3 b+2" in text
    assert text.endswith("12. F+10 33-7\n\n")
    assert max(map(len, text.splitlines())) < 80


def test_an_extra_move_shares_its_number():
    assert dumps(Record(Kalah(), [2, 5, 0, 0])).endswith("\n1. C+1 F+1 a 2. A\n\n")


def test_moves_after_a_repetition_are_hidden_from_programs_that_end_there():
    record = Record(Oware(), LAP * 3, CHASE, comments={11: "again", 15: "bad", 35: "end"})
    moves = dumps(record).split("\n\n")[1]
    assert "".join(re.findall("[A-Fa-f]", re.sub(r"\{[^}]*\}", "", moves))) == "FfAaBbCcDdEe"
    assert loads(dumps(record)) == [record]


def test_a_repetition_can_end_the_game():
    record = Record(Oware(), LAP, CHASE, end_on_repetition=True)
    assert (record.result, record.outcome.reason) == ("24-24", Termination.REPETITION)
    assert record.states()[-1].over
    assert loads(dumps(record)) == [record]
    with pytest.raises(IllegalMoveError, match=r"move 13: .* the game is over"):
        Record(Oware(), [*LAP, 5], CHASE, end_on_repetition=True)


def test_with_no_quiet_limit_a_repetition_ends_the_game_unless_that_is_turned_off():
    game = Oware(None)
    start = game.position(CHASE.board, CHASE.stores)
    ended = Record(game, LAP, start)
    assert ended.outcome.reason == Termination.REPETITION
    with pytest.raises(IllegalMoveError, match="end_on_repetition=False plays on"):
        Record(game, LAP * 2, start)
    free = [Record(game, LAP * laps, start, end_on_repetition=False) for laps in (1, 2)]
    assert [record.outcome for record in free] == [None, None]
    assert loads(dumps([ended, *free])) == [ended, *free]
    assert Record(Oware(), LAP, CHASE).outcome is None


def test_a_tag_that_could_not_be_written_is_refused_when_the_record_is_made():
    tags = {"GrandSlam": "Accra Open"}
    assert loads(dumps(Record(Oware(), tags=tags)))[0].tags == tags
    with pytest.raises(ValueError, match="GrandSlam tag is written from the game"):
        Record(Oware(pits=4), tags=tags)


def test_the_fen_tag_has_no_quiet_count():
    text = dumps(Record(Oware(), [], Oware().play(CHASE, 5)))
    assert '[FEN "0-0-0-0-0-0-1-0-0-0-0-1-23-23-N"]\n[StartQuiet "1"]' in text


def test_text_cannot_close_its_tag_or_comment_early():
    text = dumps(Record(Oware(), [0], tags={"South": 'a"] B'}, comments={0: "x } b {"}))
    assert r'[South "a\"\] B"]' in text
    assert "1. A { x ) b ( }" in text


def test_numpy_moves_are_accepted():
    assert Record("oware", np.array([5, 5], np.uint8)) == Record(Oware(), [np.int64(5), 5])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"moves": [0, 0, 0]}, "move 3: .* that pit is empty"),
        ({"moves": [0, 6]}, "move 2 must be a whole number from 0 to 5"),
        ({"moves": [1.0]}, "move 1 must be a whole number"),
        ({"moves": "Ff"}, "loads reads letters"),
        ({"start": Kalah().initial_state()}, "belongs to kalah"),
        ({"tags": {"fen": "x"}}, "FEN tag is written from the game"),
        ({"tags": {"two words": "x"}}, "a tag's name"),
        ({"tags": {"Result": "drawn"}}, "a Result must be"),
        ({"moves": [0], "comments": {1: "x"}}, "from 0 to 0"),
    ],
)
def test_a_bad_record_cannot_be_made(arguments, message):
    with pytest.raises(ValueError, match=message):
        Record(Oware(), **arguments)


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    path, record = tmp_path / "game.ogn", Record(Oware(), [0])
    write(path, record)
    with pytest.raises(TypeError, match="expected a Record"):
        write(path, [Record(Oware(), [1]), "no"])
    assert read(path) == [record]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="it needs links and named pipes")
def test_writing_follows_a_link_and_leaves_a_pipe_alone(tmp_path):
    record, (real, link, pipe) = Record("kalah", [2]), (tmp_path / name for name in "abc")
    real.write_text("old")
    link.symlink_to(real)
    write(link, record)
    assert (link.is_symlink(), real.read_text()) == (True, dumps(record))
    os.mkfifo(pipe)
    with pytest.raises(OSError, match="a device or a pipe"):
        write(pipe, record)
    assert pipe.is_fifo()
    (astray := tmp_path / "astray").symlink_to(tmp_path / "nowhere" / "a")
    with pytest.raises(FileNotFoundError, match=r"astray: the folder .*nowhere does not exist"):
        write(astray, record)
