import io
import json
import re
import signal

import numba
import pytest
import repeats
from PIL import Image

from oware_agents.exact import Hint
from oware_cli import rulebook
from oware_env import Agent, Kalah, Oware, make_game, records


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def typing(monkeypatch):
    def typing(*lines):
        typed = "".join(f"{line}\n" for line in lines).encode()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed), "utf-8"))

    return typing


def test_two_agents_play_a_repeatable_game_that_replays(oware, game):
    arguments = ("play", "easy", "random", "--game", game, "--seed", 1, "--save", "g.ogn")
    first = oware(*arguments)
    [record] = records.read("g.ogn")
    assert (first.status, record.game, record.final.over) == (0, game, True)
    assert (record.tags["South"], record.tags["North"]) == ("easy", "random")
    assert oware(*arguments, "--force").out == first.out
    [shown] = json.loads(oware("replay", "g.ogn", "--json").out)
    assert game.position(shown["position"]).stores == record.final.stores
    assert (shown["winner"], shown["reason"]) == (record.outcome.winner, record.outcome.reason)


def test_undo_takes_back_the_reply_too_and_leaving_saves(oware, typing):
    typing("undo", "a", "undo", "F", "quit")
    done = oware("play", "easy", "--save", "g.ogn")
    assert "no move of yours" in done.out
    assert "Took back A." in done.out
    [record] = records.read("g.ogn")
    assert (record.moves[0], len(record.moves)) == (5, 2)


def test_numbers_count_columns_on_the_screen_and_bad_typing_is_explained(oware, typing):
    typing("3", "c", "zz", "1", "1", "save my game.ogn")
    done = oware("play", "human", "human", "--game", "kalah")
    assert "extra move" in done.out
    assert "Cannot play C: that pit is empty." in done.out
    assert "zz\nType a pit's letter" in done.out
    [record] = records.read("my game.ogn")
    assert (record.game, record.moves) == (Kalah(), (2, 0, 5))


def test_a_hint_values_every_legal_move(oware, typing):
    typing("hint")
    done = oware("play", "easy", "--seat", "north", "--hint-seconds", 0.05)
    assert sorted(re.findall(r"^  ([a-f])  \S+$", done.out, re.MULTILINE)) == list("abcdef")


@pytest.mark.parametrize("name", ["oware:quiet_limit=none", "kalah:capture_empty=true"])
def test_rules_explains_the_game_in_play(oware, typing, name):
    typing("rules")
    game, out = make_game(name), " ".join(oware("play", "--game", name).out.split())
    assert rulebook.title(game) in out
    for topic, text in rulebook.rules(game, end_on_repetition=game.name == "oware").items():
        assert f"{topic}. {text}" in out


def test_a_capture_and_a_grand_slam_that_ends_the_game_are_explained(oware, typing):
    typing("F")
    start = "4-0-0-0-0-2-1-2-0-0-0-0-19-20-S"
    out = oware("play", "easy", "--game", "oware:grand_slam=capture", "--position", start).out
    assert "the last seed made 3 in pit b, and pit a before it held 2.\nGrand slam" in out
    assert "easy had no seed left to play" in out


def test_a_hint_that_had_to_compile_is_worked_out_again(oware, typing, monkeypatch):
    kernel = numba.njit(lambda: 0.5)

    def hint(*_):
        return Hint({0: kernel() if kernel.signatures else -kernel()}, exact=False)

    monkeypatch.setattr("oware_cli.terminal.hint", hint)
    typing("hint")
    assert "  A  +0.5\n" in oware("play", "easy").out


def test_saving_never_replaces_another_file(oware, typing, tmp_path):
    (tmp_path / "old.ogn").write_text("mine")
    assert "--force" in oware("play", "--save", "old.ogn").err
    typing("save old.ogn", "save no/g.ogn", "save new.ogn", "save new.ogn")
    out = oware("play").out
    assert (out.count("Not saved"), out.count("Saved new.ogn")) == (2, 2)
    assert (tmp_path / "old.ogn").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("play easy easy easy", "two players"),
        ("play easy easy --seat north", "--seat goes with one"),
        ("play --seat west", "unknown seat"),
        ("play --save no/g.ogn", "the folder no does not exist"),
        ("replay none.ogn", "No such file"),
        ("replay two.ogn -n 3", "from 1 to 2"),
        ("replay two.ogn --gif g.gif", "choose one"),
        ("replay two.ogn -n 1 --gif two.ogn", "ends in .gif"),
        ("replay bad.ogn --json", "bad.ogn: game 1, move 3 (2. A, line 1) is illegal"),
    ],
)
def test_mistakes_get_one_line(oware, tmp_path, arguments, message):
    (tmp_path / "two.ogn").write_text("Ff * Aa")
    (tmp_path / "bad.ogn").write_text("AaA")
    done = oware(*arguments.split())
    assert (done.status, done.out, done.err.count("\n")) == (1, "", 1)
    assert message in done.err


def test_replay_json_lists_each_game_and_warns_apart(oware, typing):
    typing("F *", "CeCcAdEbDaBfEeCfEcDaEbF e")
    done = oware("replay", "-", "--json")
    assert [game["position"] for game in json.loads(done.out)] == [
        "4-4-4-4-4-0-5-5-5-5-4-4-0-0-N",
        "1-2-1-1-1-0-0-0-0-0-1-1-33-7-N",
    ]
    assert done.status == 0
    assert done.err.startswith("oware: warning: game 2: the game is decided at move 23")


def test_replay_shows_every_board_and_keeps_text_as_text(oware, typing):
    typing('[South "[red]Ama\x1b[2J\u202e"] CeCcAd { well \x07 done }')
    out = oware("replay", "-").out
    assert out.count("to move") == 7
    assert "3... d+2\n  North captured 2 seeds: the last seed made 2 in pit C.\n  { well" in out
    assert "  { well done }\n" in out
    assert "[red]Ama" in out
    assert out.replace("\n", "").isprintable()


def test_replay_writes_the_chosen_game_as_a_gif(oware):
    records.write("g.ogn", [records.Record(Oware(), moves) for moves in ([0], [5, 5])])
    assert oware("replay", "g.ogn", "-n", 2, "--gif", "g.gif").status == 0
    with Image.open("g.gif") as gif:
        assert gif.n_frames == 3


def test_without_a_quiet_limit_a_repetition_ends_the_game(oware):
    circling = "0-0-0-0-0-1-0-0-0-0-0-1-23-23-S"
    game = ("--game", "oware:quiet_limit=none", "--position", circling)
    assert "repe" in oware("play", "easy", "easy", *game, "--save", "g.ogn").out
    assert records.read("g.ogn")[0].outcome.reason == "repetition"


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_a_game_is_saved_when_the_process_is_told_to_end(oware, monkeypatch, number):
    typed = iter(["F"])
    before = signal.signal(number, signal.SIG_DFL)
    monkeypatch.setattr(
        "oware_cli.terminal.ask", lambda _: next(typed, 0) or signal.raise_signal(number)
    )
    assert oware("play", "easy", "--save", "g.ogn").status == 128 + number
    assert signal.signal(number, before) is signal.SIG_DFL
    assert len(records.read("g.ogn")[0].moves) == 2


def test_without_a_quiet_limit_hints_and_agents_know_the_history(oware, typing, monkeypatch):
    game = ("--game", "oware:quiet_limit=none", "--position", repeats.FEN)
    typing(*repeats.MOVES, "hint", "quit")
    assert "  b  -1\n" in oware("play", "human", "human", *game).out

    class Replayer(Agent):
        def choose(self, view):
            return [[*repeats.ACTIONS, 1][len(view.history[0]) - 1]]

    monkeypatch.setattr(repeats, "agent", Replayer(repeats.ENDLESS, "replayer"), raising=False)
    assert oware("play", "repeats:agent", "repeats:agent", *game, "--save", "g.ogn").status == 0
    assert records.read("g.ogn")[0].result == "25-23"
