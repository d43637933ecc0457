import json
import re
import sys

import pytest

from oware_agents import arena
from oware_env import records


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "typed",
    [
        "--opponents easy minimax:2 minimax:3",
        "--opponents easy,minimax:2,minimax:3",
        "--opponents easy, minimax:2, minimax:3",
        "--opponents easy --opponents minimax:2-3",
    ],
)
def test_evaluate_takes_opponents_as_people_type_them(oware, typed):
    ran = oware("evaluate", "random", *typed.split(), "--game", "awari", "--games", 10, "--json")
    results = json.loads(ran.out)["results"]
    assert [result["opponent"] for result in results] == ["easy", "minimax:2", "minimax:3"]
    assert all(r["wins"] + r["draws"] + r["losses"] == 10 for r in results)
    assert (ran.status, ran.err) == (0, "played 30 of 30 games\n")


def test_an_agent_lost_among_the_opponents_is_refused(oware):
    ran = oware("evaluate", "--opponents", "random", "easy", "ruthless", "--games", 2)
    assert (ran.status, ran.out) == (1, "")
    assert "name it first" in ran.err


@pytest.mark.parametrize(
    "typed", ["evaluate easy --games 2 --ogn", "ladder --rebuild --depth 1 --games 2 --out"]
)
def test_a_file_is_replaced_only_by_force(oware, tmp_path, typed):
    (tmp_path / "mine").write_text("precious")
    assert "--force" in oware(*typed.split(), "mine").err
    assert (tmp_path / "mine").read_text() == "precious"
    assert oware(*typed.split(), "mine", "--force").status == 0
    assert (tmp_path / "mine").read_text() != "precious"


def test_files_are_written_even_if_printing_fails(oware, tmp_path, monkeypatch):
    monkeypatch.setattr("oware_cli.arena.show", lambda *_: "µ".encode("ascii"))
    assert oware("evaluate", "easy", "--games", 2, "--csv", "r.csv").status == 1
    assert (tmp_path / "r.csv").exists()


def test_a_users_function_is_found_and_its_printing_leaves_the_json_whole(oware, tmp_path):
    (tmp_path / "chatty.py").write_text("def play(_, mask):\n print('hm')\n return mask.argmax()\n")
    ran = oware("evaluate", "chatty:play", "--opponents", "easy", "--games", 2, "--json")
    assert json.loads(ran.out)["settings"]["agent"] == "chatty:play"
    assert "hm" in ran.err


def test_a_users_function_that_raises_gets_one_line_with_the_position(oware, tmp_path):
    (tmp_path / "broken.py").write_text("def play(observation, mask):\n return {}['key']\n")
    ran = oware("evaluate", "broken:play", "--opening-moves", 0)
    assert (ran.status, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert "KeyError" in ran.err
    assert "4-4-4-4-4-4-4-4-4-4-4-4-0-0-S" in ran.err


def test_a_tournament_writes_its_games_and_csv(oware, tmp_path):
    ran = oware(
        "tournament", "random", "minimax:1-2", "--games", 4, "--ogn", "g.ogn", "--csv", "r.csv"
    )
    assert "Score against" in ran.out
    assert len(records.read("g.ogn")) == 12
    assert len((tmp_path / "r.csv").read_text().splitlines()) == 4


@pytest.mark.parametrize(
    ("typed", "answer", "plot"),
    [
        ("rate minimax:2 --games 200", "plays like depth", "rating.png"),
        ("compare random ruthless", "ruthless is stronger than random", "comparison.png"),
    ],
)
def test_the_answer_comes_first_and_a_report_can_follow(oware, tmp_path, typed, answer, plot):
    ran = oware(*typed.split(), "-g", "awari", "--report", "out")
    assert answer in ran.out.splitlines()[0]
    assert answer in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "out" / plot).exists()


def test_a_report_explains_its_columns_and_says_when_it_replaces_another(oware, tmp_path):
    typed = "evaluate", "easy", "-g", "awari", "--opponents", "random", "--games", 4
    assert "wrote out/report.html" in oware(*typed, "--report", "out").err
    assert "replaced out/report.html" in oware(*typed, "--report", "out").err
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "Majority: a player took over half of the seeds." in page
    assert "Forfeit" not in page


def test_a_ladder_for_other_rules_can_be_built_added_to_and_rated_on(oware, tmp_path):
    game = "--game", "kalah:seeds=2"
    oware("ladder", *game, "--rebuild", "--depth", 2, "--games", 100, "--out", "l.json")
    mine = *game, "--ladder", "l.json"
    oware("ladder", *game, "--add", "easy", "--games", 60, "--out", "l.json", "--plot", "l.png")
    (listed,) = json.loads(oware("ladder", *mine, "--json").out)["agents"]
    rating = json.loads(oware("rate", "easy", *mine, "--games", 60, "--json").out)
    assert listed["elo"] == round(rating["elo"], 1)
    assert (tmp_path / "l.png").read_bytes()[1:4] == b"PNG"
    assert (
        "holds a minimax" in oware("ladder", *game, "--add", "ppo", "--wide", "--out", "l.json").err
    )


def test_a_ladder_keeps_the_warnings_of_an_added_agent_and_gives_a_bound_no_depth(oware, tmp_path):
    rating = arena.rate(lambda *_: 9, "kalah", games=40, name="cheat")
    assert rating.summary.endswith("having lost every game (40 forfeited by illegal moves)")
    arena.load_ladder("kalah").with_rating(rating).save(tmp_path / "l.json")
    shown = oware("ladder", "--game", "kalah", "--ladder", "l.json").out
    assert "Warning: when cheat was rated, cheat forfeited" in shown
    assert re.search(r"^cheat +- +\S+ or less +-$", shown, re.MULTILINE)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("evaluate easy --games 5", "must be even"),
        ("evaluate easy --opponents minimax:26", "from 1 to 25, not 26"),
        ("evaluate easy --store a --ogn a", "two outputs"),
        ("evaluate easy --csv .", "it is a folder"),
        ("tournament easy easy", "at least two different agents"),
        ("compare easy random --error-rate 5", "at most 0.5, not 5"),
        ("rate easy --ladder missing.json", "missing.json"),
        ("ladder --depth 3", "--rebuild"),
    ],
)
def test_bad_input_gets_one_line_before_any_game(oware, typed, message):
    ran = oware(*typed.split())
    assert (ran.status, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert message in ran.err


@pytest.mark.parametrize(
    ("module", "option", "extra"),
    [("jinja2", "--report=out", "report"), ("ray", "--ray=auto", "ray")],
)
def test_a_missing_extra_is_named_before_any_game(oware, monkeypatch, module, option, extra):
    monkeypatch.setitem(sys.modules, module, None)
    ran = oware("evaluate", "easy", option)
    assert (ran.status, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert f"[{extra}] extra" in ran.err


@pytest.mark.slow
def test_benchmark_writes_every_form_of_its_tables(oware, tmp_path):
    sizes = ["--games", "30", "--starts", "4", "--budget", "200", "--game", "awari"]
    files = [
        "--markdown",
        "t.md",
        "--latex",
        "t.tex",
        "--csv",
        "t.csv",
        "--exploits",
        "e.ogn",
        "--report",
        "out",
    ]
    ran = oware("benchmark", "easy", "<b>=minimax:2-3", *sizes, *files)
    assert ran.status == 0
    assert "<b> (2 runs)" in ran.out
    assert "Cite as: oware-env" in ran.out
    assert max(map(len, ran.out.splitlines())) <= 80
    for name in "md", "tex", "csv":
        assert (tmp_path / f"t.{name}").read_bytes() == (
            tmp_path / f"out/scorecards.{name}"
        ).read_bytes()
    assert "&lt;b&gt; (2 runs)" in (tmp_path / "out/report.html").read_text()
    assert {game.tags["South"] for game in records.read("e.ogn")} >= {"easy", "adversary"}


def test_exploit_saves_its_games_under_a_new_name_each_time(oware):
    for number in 1, 2:
        ran = oware("exploit", "easy", "--starts", 4, "--budget", 500, "--json")
        assert json.loads(ran.out)["exploited"]["score"] == 1
        assert f"oware replay exploits-{number}.ogn" in ran.err
    assert len(json.loads(oware("replay", "exploits-1.ogn", "--json").out)) == 4


def test_the_wide_ladder_is_shown_and_rated_on(oware):
    assert "engine:100000nodes" in oware("ladder", "--wide", "-g", "kalah").out
    ran = oware("rate", "positional:3", "--wide", "-g", "kalah", "--games", 60)
    assert "ladder kalah-wide-" in ran.out
    assert "By family: minimax" in ran.out
    assert "give one of them" in oware("rate", "easy", "--wide", "--ladder", "mine.json").err
