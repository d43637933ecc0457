import random
from pathlib import Path

import pytest

from oware_env import Awari, Kalah, Oware, Termination
from oware_env.records import RecordError, RecordWarning, dumps, loads, read

pytestmark = pytest.mark.filterwarnings("error::oware_env.records.RecordWarning")

SAMPLE = Path(__file__).parents[2] / "data" / "formats" / "record-1.ogn"
WON = "CeCcAdEbDaBfEeCfEcDaEbF"
CHASE = '[FEN "0-0-0-0-0-1-0-0-0-0-0-1-23-23-S"]\n'
LAP = "FfAaBbCcDdEe"


@pytest.mark.parametrize(
    "text",
    [
        "CeCcAd",
        "1.C e 2.C c 3.A d+2 *",
        "  1 . C\te\n\n2 C c\r3) A d + 2\r\n",
        "1. C 1... e 2. C 2… c 3. A 3. ... dx2",
        "C, e, C, c, A, d.\x1a",
        "\ufeff1.\xa0C-e 2.\u200bC-c 3. A-d",
        "1. C! e?? $2 2. C!? ± c +- 3. A = d+2!#",
        "1. C { or B } e 2. C c ; a decade\n3. A d",
        "% exported\n# by hand\nCeCcAd",
        "[variant 'abapa'] [ South “Ama” ] [North Kofi] [Round 3]CeCcAd",
        '[South "A"]\n\n[North "B"]\n\n1. C e\n\n2. C c\n\n3. A d\n',
    ],
)
def test_moves_are_read_however_they_are_typed(text):
    [record] = loads(text)
    assert record.moves == (2, 4, 2, 2, 0, 3)


@pytest.mark.parametrize(
    "text",
    [
        "1. C e (1... a (1... b { :) } 2. F) 2. A is bad) 2. C c 3. A d",
        "C e (C ; sad :(\n) C c A d",
    ],
)
def test_variations_are_left_out_with_a_warning(text):
    with pytest.warns(RecordWarning, match="game 2: only its main line is read"):
        _, record = loads(f"F f *\n{text}")
    assert record.moves == (2, 4, 2, 2, 0, 3)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding",
    [
        *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"),
        *("cp1252",),
    ],
)
def test_any_usual_encoding_and_line_end_gives_the_same_games(encoding, line_end):
    text = SAMPLE.read_text("utf-8")
    assert loads(text.replace("\n", line_end).encode(encoding)) == loads(text)


@pytest.mark.parametrize(
    ("encoding", "comment"),
    [
        ("cp1251", "Это очень хороший ход, после которого партия выиграна"),
        ("shift_jis", "これはとても良い手で、この後は勝ちになります"),
    ],
)
def test_legacy_encodings_of_other_alphabets_are_recognised(encoding, comment):
    assert loads(f"1. F {{ {comment} }}".encode(encoding))[0].comments == {0: comment}


@pytest.mark.parametrize(
    "text",
    [
        "Ff * Aa",
        '[Event "x"] Ff [Event "y"] Aa',
        "1. F f\n\n1. A a",
        "1. F f\n1. A a",
        "1) F f ; short\n1)Aa",
        "1 F f\n1 A a",
        "1. F\n1. f\n1. A\n1... a",
        '[South "Ama"]\nFf\n½-½\n[South "Kofi"]\nAa *',
        'Ff\n\n[South "Ama"]\nAa 0-1',
    ],
)
def test_games_are_told_apart_with_or_without_tags(text):
    assert [record.moves for record in loads(text)] == [(5, 5), (0, 0)]


def test_a_title_above_a_later_game_and_a_gap_in_bare_moves_give_warnings():
    problems, text = [], '[South "A"]\nF f\n\nGame 2\n[South "B"]\nAa\n\nCc'
    games = loads(text, on_warning=problems.append)
    assert [game.moves for game in games] == [(5, 5), (0, 0, 2, 2)]
    assert ["Game 2" in problems[0], "blank line" in problems[1]] == [True, True]


@pytest.mark.parametrize("moves", [("1. F f", "1. A a"), ("Ff", "Aa"), ("F f *", "1.A a *")])
@pytest.mark.parametrize(
    "heading",
    [
        *("Game {}", "GAME #{}:", "Final, game {}", "A friendly game ({})", "Dad vs Ama {}"),
        *("== Round {} ==", "**Game {}**", "Партия {}", "2024-03-0{} at the club", "{}. Partie"),
        *("Game {}\n------", "Game {}\nAma - Kofi\n"),
    ],
)
def test_headings_above_untagged_games_are_skipped_with_a_warning(heading, moves):
    text = "".join(f"{heading.format(n)}\n{game}\n" for n, game in enumerate(moves, 1))
    warnings = []
    assert [game.moves for game in loads(text, on_warning=warnings.append)] == [(5, 5), (0, 0)]
    assert ["skipped the heading" in warning for warning in warnings] == [True, True]


def test_an_untagged_game_under_a_heading_is_not_lost_above_a_tagged_one():
    games = loads('Game 1\n1. F f\n\n[South "Ama"]\n1. A a', on_warning=str)
    assert [game.moves for game in games] == [(5, 5), (0, 0)]


def test_a_title_between_a_blank_line_and_tags_may_resemble_moves():
    assert len(loads('F f\n\nRound 2. A rematch\n[South "Ama"]\nA a', on_warning=str)) == 2


def test_an_extra_move_may_repeat_the_first_number():
    assert [game.moves for game in loads('[Variant "Kalah"]\n1. C\n1. F\n1... a')] == [(2, 5, 0)]


def test_lines_that_are_games_and_cannot_be_one_are_read_apart():
    with pytest.warns(RecordWarning, match="read each of 3 lines as a game"):
        games = loads(f"{WON}\nFfBe {{ bold }}\nCcAd 0-1")
    assert games == loads(f"{WON} * FfBe {{ bold }} * CcAd 0-1")
    with pytest.raises(RecordError, match="limit of 2 games"):
        loads(f"{WON}\n" * 3, max_games=2)


def test_a_game_wrapped_over_lines_is_one_game_without_a_warning():
    assert loads(f"{WON[:7]}\n{WON[7:]}") == loads(WON)


def test_a_game_that_loses_its_neighbours_variant_gives_a_warning():
    with pytest.warns(RecordWarning, match="game 2 has no Variant tag, so it is oware, not kalah"):
        loads('[Variant "Kalah"]\n1. A a\n1. B b')


def test_comments_keep_their_places():
    [record] = loads("{ before } 1. F { one\n two } { three } f ; four")
    assert record.tags == {"Comment": "before"}
    assert record.comments == {0: "one two three", 1: "four"}


@pytest.mark.parametrize(
    "text",
    [
        "{Monday}\n1. F f *\n\n{Tuesday}\n1. C e *",
        "{Monday}\n1. F f *\n{Tuesday}\n1. C e *",
        "{Monday} 1. F f * {Tuesday} 1. C e *",
        "{Monday}\n\n1. F f\n\n{Tuesday}\n\n1. C e",
        "{Monday} 1. F f\n{Tuesday} 1. C e",
        "; Monday\n1. F f\n\n; Tuesday\n1. C e",
        "{Monday}\nFf *\n\n{Tuesday}\nCe",
        '{Monday}\n[Site "?"]\n1. F f\n\n{Tuesday}\n[Site "?"]\n1. C e',
    ],
)
def test_a_comment_above_a_game_belongs_to_it(text):
    games = loads(text)
    assert [game.tags for game in games] == [{"Comment": "Monday"}, {"Comment": "Tuesday"}]
    assert [(game.moves, game.comments) for game in games] == [((5, 5), {}), ((2, 4), {})]


@pytest.mark.parametrize(
    ("text", "above"),
    [
        ("1. F f * {resigns}\n1. C e", None),
        ("1. F f *\n{resigns}\n\n1. C e", None),
        ("1. F f\n{resigns}\n1. C e", None),
        ("1. F f {resigns} * 1. C e", None),
        ("1. F f * {resigns}\n\n{Tuesday}\n{at home}\n1. C e", "Tuesday at home"),
    ],
)
def test_a_comment_that_closes_a_game_stays_with_it(text, above):
    first, second = loads(text)
    assert (first.comments, second.tags.get("Comment")) == ({1: "resigns"}, above)


def test_comments_above_lines_that_are_games_belong_to_them():
    first, second = loads("{Monday}\nFfB {odd}\n\n{Tuesday}\nCcA", on_warning=str)
    assert (first.tags, first.comments) == ({"Comment": "Monday"}, {2: "odd"})
    assert (second.tags, second.comments) == ({"Comment": "Tuesday"}, {})


@pytest.mark.parametrize(
    "text",
    [
        *("[5, 5, 1, 4]", "[5 5 1 4]", "[5]", "[]", "[[5, 5], [1, 4]]", "(5, 5, 1, 4)", "5 5 1 4"),
        *("[F f B e]", "[FfBe]", "[F, f]", "[1. F f 2. B e]", "['F', 'f']", '["F", "f"]'),
        *("[np.int64(5), np.int64(5)]", '{"moves": [5, 5]}', "[null]", "[settings]"),
        *('[Moves "F f B e"]', '[Event "x"] [5, 5, 1, 4]', '[Event "x"] [F f]', "1. F f [B e]"),
        *('[Event "x"] 5514', '[Event "x"] (5, 5)', '[Event "x"] (F f)', "Ff *\n\n[5, 5]"),
    ],
)
def test_text_that_is_no_record_is_not_read_as_an_empty_game(text):
    with pytest.raises(RecordError, match=r"Record\(game, moves\)"):
        loads(text)


@pytest.mark.parametrize("text", ['[Event "x"]', '[Event "x"] 1. *', "[Date 2024] [Added 2025] *"])
def test_a_game_may_have_no_moves(text):
    assert [game.moves for game in loads(text)] == [()]


def test_tag_values_keep_quotes_and_backslashes():
    [record] = loads(r'[Event "a \"b\" \\"] [Site "C:\games"] [South "Kofi "K" M"]')
    assert record.tags == {"Event": 'a "b" \\', "Site": r"C:\games", "South": 'Kofi "K" M'}


@pytest.mark.parametrize(
    ("tags", "game"),
    [
        ('[Event "?"]', Oware(None)),
        ('[QuietLimit "12"]', Oware(12)),
        ('[Variant "AWARI"]', Awari()),
        ('[Variant "Kalah"] [seeds "2"] [CaptureEmpty "True"]', Kalah(2, capture_empty=True)),
    ],
)
def test_tags_give_the_rules(tags, game):
    assert loads(tags)[0].game == game


def test_another_programs_game_has_no_quiet_limit():
    [record] = loads(CHASE + LAP * 8)
    assert (record.final.quiet, record.outcome) == (96, None)


def test_another_programs_game_that_stops_at_its_first_repetition_ends_there():
    assert loads(CHASE + LAP)[0].outcome.reason == Termination.REPETITION
    assert loads(CHASE + '[QuietLimit "60"]' + LAP)[0].outcome is None


def test_moves_after_the_game_is_decided_give_a_warning():
    with pytest.warns(RecordWarning, match="game 2: the game is decided at move 23, so the 2"):
        _, record = loads(f"Ff * {WON} e A {{ late }} 35-13")
    assert record == loads(WON)[0]


@pytest.mark.parametrize("result", ["33-7", "39-9", "1-0", "33 \u2013 7"])
def test_a_result_may_be_swept_or_written_as_in_chess(result):
    assert loads(f"{WON} {result}")[0].result == "33-7"


def test_a_resigned_game_keeps_its_result():
    [record] = loads('[Result "0-1"] Ff 0-1')
    assert (record.outcome, record.result) == (None, "0-1")
    assert loads(dumps(record)) == [record]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (f"{WON} 7-33", "its result is 7-33, but the moves give 33-7"),
        ('[Result "33-7"] CeCc', "the moves stop before the end"),
        ('[Result "won"] CeCc', "the Result 'won'"),
        ('My games\n\n[Event "x"]\nFf', "skipped the text above the first tag: 'My games'"),
        ('[Site "x"] [Site "y"] Ff', "Site tag is given twice"),
        ("1. F f 2. 1 4", "skipped '2. 1 4' at its end"),
        ("1. F f *\n\n5 5 1 4", "skipped '5 5 1 4' after the last game"),
        ('[Event "x"] [Moves "F f"]', "moves go below the tags"),
        ("F f; B e", "for a comment"),
        ("FfBe\nCcAd", "each is also a game by itself"),
        ("1. F f 1. C c", "read on past a second move 1"),
    ],
)
def test_what_is_doubtful_gives_a_warning(text, warning):
    warnings = []
    assert len(loads(text, on_warning=warnings.append)) == 1
    assert [warning in message for message in warnings] == [True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ff *\n1. A a\n2. A", "game 2, move 3 (2. A, line 3) is illegal: that pit is empty"),
        ("1. A B", "game 1, move 2 (1... B, line 1) is illegal: it is North's turn (a-f)"),
        ('[FEN "1-0-0-0-0-1-0-0-0-0-0-0-23-23-S"] A', "must be fed"),
        ("1. F g", "game 1, line 1: cannot read 'g'"),
        ("1. G f\n1. A a", "cannot read 'G'"),
        ("FfBg\nCcAd", "cannot read 'FfBg'"),
        ("Fg Be\nCcAd", "cannot read 'Fg'"),
        ("Ff\nAa\nAa", "that pit is empty"),
        ("1. F f\nthen\n2. B e", "cannot read 'then'"),
        ("Ff\nthen\nBe", "cannot read 'then'"),
        ("1. F f decided", "cannot read 'decided'"),
        ("1. 3 2. 4", "found no game"),
        ('[Event "x"] 1. 3 2. 4', "numbers but no moves"),
        ("F { open", "never closed"),
        ('F { open\n\n[Event "x"]\nF { shut }', "never closed"),
        ("F ( f", "never closed"),
        ('F { open\n[South "B"]\nA { shut } a', "never closed"),
        ('F f (2. A\n\n[South "B"]\n1. A a 2) B b', "never closed"),
        ("F f )", "closes nothing"),
        ('[Event "x"\nF', "cannot read the tag"),
        ('[Variant "Chess"]', "unknown Variant 'Chess'"),
        ('[Variant "Kalah"] [Seeds "9"]', "from 1 to 6"),
        ('[FEN "4-4-S"]', "cannot read the position"),
        ('[OwareEnvFormat "3"]', "upgrade oware-env"),
    ],
)
def test_a_refusal_says_where_and_why(text, message):
    with pytest.raises(RecordError) as refused:
        loads(text)
    assert message in str(refused.value)


@pytest.mark.parametrize(
    ("piece", "times", "limit"),
    [("(", 10**6, "nested past the limit of 100"), ("Ff", 10**6, "limit of 100,000 moves")],
)
def test_a_game_past_a_limit_is_refused(piece, times, limit):
    with pytest.raises(RecordError, match=limit):
        loads(piece * times)


def test_a_file_past_a_limit_is_refused(tmp_path):
    with (tmp_path / "big.ogn").open("wb") as file:
        file.truncate(64 * 2**20 + 1)
    with pytest.raises(RecordError, match=r"big\.ogn: too large"):
        read(tmp_path / "big.ogn")
    with pytest.raises(RecordError, match="limit of 4 games"):
        read(SAMPLE, max_games=4)


def test_damaged_files_are_refused_or_read_as_legal_games():
    rng, sample, outcomes = random.Random(0), SAMPLE.read_bytes(), []
    for _ in range(1000):
        data = bytearray(sample)
        for _ in range(rng.randint(1, 3)):
            at, source = rng.randrange(len(data)), rng.randrange(len(sample))
            patch = rng.choice([b"", rng.randbytes(1), sample[source : source + 9]])
            data[at : at + rng.randrange(4)] = patch
        try:
            records = loads(data, on_warning=str)
        except RecordError:
            outcomes.append("refused")
        else:
            outcomes.append("read")
            assert loads(dumps(records), on_warning=str) == records
    assert min(outcomes.count("read"), outcomes.count("refused")) > 100
