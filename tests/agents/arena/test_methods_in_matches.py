"""`evaluate` and `tournament`, given methods of several runs."""

import json

import numpy as np
import pytest

from oware_agents.arena import evaluate, tournament
from oware_agents.arena._estimates import contrast
from oware_agents.arena._methods import line_up, methods_in

WEAK = [f"noisy:0.{n}:minimax:2" for n in (50, 51, 52)]
STRONG = [f"noisy:0.{n}:minimax:2" for n in (10, 11, 12)]
METHODS = {"weak": WEAK, "strong": STRONG}


def test_each_run_plays_the_games_that_it_would_alone_and_the_method_has_their_mean():
    found = evaluate(METHODS, "awari", "minimax:1-2", games=100)
    alone = [evaluate(run, "awari", "minimax:1-2", games=100).results for run in WEAK + STRONG]
    assert list(found.results) == [result for results in alone for result in results]
    scores = [results[1].score for results in alone[:3]]
    share = found.scores["weak"]["minimax:2"]
    assert (share.score, share.trials) == (pytest.approx(np.mean(scores)), 300)
    assert [(d.measure, d.interval[1] < 0) for d in found.differences] == [
        ("minimax:1", True),
        ("minimax:2", True),
    ]
    assert "weak scores less than strong against minimax:1, minimax:2." in str(found)


def test_a_difference_between_like_agents_is_sharper_than_either_score():
    found = evaluate(["noisy:0.1:minimax:2", "noisy:0.11:minimax:2"], "awari", "minimax:2")
    assert np.ptp(found.differences[0].interval) < np.ptp(found.results[0].interval) / 2


def test_an_opponent_can_be_a_method_and_a_store_keeps_the_runs_apart(tmp_path):
    arguments = {"weak": WEAK}, "awari", {"strong": STRONG}
    found = evaluate(*arguments, games=40, store=tmp_path / "db")
    assert len(found.results) == 9
    assert found.scores["weak"]["strong"].interval[1] < 0.5
    assert "two-way" in found.to_dict()["intervals"]["one method against another"]
    assert evaluate(*arguments, games=40, store=tmp_path / "db") == found


def test_only_the_last_checkpoint_of_a_run_plays():
    found = evaluate({"m": [{0: "random", 9: "easy"}, {9: "minimax:2", 0: "random"}]}, games=2)
    assert found.settings["methods"] == {"m": ["easy", "minimax:2"]}


def test_a_tournament_ranks_methods_whose_runs_meet_only_the_others(tmp_path):
    found = tournament(METHODS | {"one": "random"}, "awari", games=60)
    assert [standing.agent for standing in found.standings] == ["strong", "weak", "one"]
    assert len(found.results) == 9 + 3 + 3
    assert sum(standing.elo for standing in found.standings) == pytest.approx(0, abs=1e-6)
    between = [r.score for r in found.results if r.agent in WEAK and r.opponent in STRONG]
    assert found.cross_table["weak"]["strong"] == pytest.approx(np.mean(between))
    assert "stronger than weak" in found.write_report(tmp_path).read_text("utf-8")


def test_a_tournaments_interval_covers_the_variance_between_seeds():
    def half_width(runs):
        found = tournament({"m": runs, "other": "minimax:2"}, "awari", games=400)
        return np.ptp(found.differences[0].interval) / 2

    assert half_width(["minimax:1", "minimax:2", "minimax:4"]) > 3 * half_width(STRONG)


def test_the_commands_take_methods(oware):
    weak, strong = f"weak={','.join(WEAK)}", f"strong={','.join(STRONG)}"
    typed = "--opponents", "easy", "random", "--games", 4, "--json"
    scores = json.loads(oware("evaluate", weak, strong, *typed).out)["scores"]
    assert {name: len(row) for name, row in scores.items()} == {"weak": 2, "strong": 2}
    ranked = json.loads(oware("tournament", weak, strong, "--games", 4, "--json").out)
    assert ranked["settings"]["methods"] == METHODS


def test_an_agent_beside_a_method_is_compared_and_either_may_be_an_opponent_too(oware):
    weak = f"weak={','.join(WEAK)}"
    typed = weak, "easy", "--opponents", "random", "easy", weak, "--games", 4, "--json"
    scores = json.loads(oware("evaluate", *typed).out)["scores"]
    assert list(scores) == ["weak", "easy"]
    assert list(scores["easy"]) == ["random", "easy", "weak"]


def test_a_finding_speaks_only_of_the_opponents_that_were_tested():
    found = evaluate({"a": "easy", "b": "easy"}, "awari", {"one": "random", "m": WEAK}, games=4)
    assert "a and b could not be told apart against one." in str(found)


def test_a_method_that_lost_every_game_has_no_difference_in_elo():
    found = tournament({"a": STRONG, "bad": [lambda *_: 9] * 3, "b": "easy"}, "awari", games=2)
    assert [gap.measure for gap in found.differences] == ["head_to_head", "elo", "head_to_head"]
    assert "Head to head, a beats bad, scoring 1.000" in str(found)


def test_runs_that_tie_by_chance_keep_their_sampling_error():
    _, half_width = contrast(np.full(3, 100.0), 30**2 * np.eye(3), [(1, range(3))])
    assert half_width > 1.96 * 30 / 3**0.5


@pytest.mark.parametrize("folder", ["lr=0.1,gamma=1", "net[64]", "my runs"])
def test_a_glob_may_pass_through_an_oddly_named_folder(tmp_path, folder):
    (tmp_path / folder).mkdir()
    files = [tmp_path / folder / f"seed{n}.zip" for n in (1, 2)]
    for file in files:
        file.touch()
    for read in line_up, methods_in:
        ((_, runs),) = read(str(tmp_path / folder / "seed*"))
        assert runs == [{None: str(file)} for file in files]


@pytest.mark.parametrize("read", [line_up, methods_in])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("easy,m=a,b", [["easy"], ["a", "b"]]),
        ("minimax:1-2, m=a,b", [["minimax:1"], ["minimax:2"], ["a", "b"]]),
        ("m=a,b,n=c,d", [["a", "b"], ["c", "d"]]),
        ("easy,lr=1/a.zip", [["easy"], ["lr=1/a.zip"]]),
        ("m=a,lr=1/a.zip,n=b", [["a", "lr=1/a.zip"], ["b"]]),
        ("easy,m=lr=1,g=2/*", [["easy"], ["lr=1,g=2/a.zip"]]),
        ("easy,m=uci:engine a,hash=1", [["easy"], ["uci:engine a,hash=1"]]),
    ],
)
def test_a_method_in_a_list_has_the_runs_up_to_the_next_name(
    tmp_path, monkeypatch, read, text, expected
):
    monkeypatch.chdir(tmp_path)
    for folder in "lr=1", "lr=1,g=2":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.zip").touch()
    assert [[run[None] for run in runs] for _, runs in read(text)] == expected


@pytest.mark.parametrize("agent", ["easy", "minimax:2"])
def test_a_command_takes_an_agent_and_a_method_in_one_list(oware, agent):
    typed = f"{agent},weak={','.join(WEAK)}", "--opponents", "random", "--games", 4, "--json"
    found = json.loads(oware("evaluate", *typed).out)
    assert list(found["scores"]) == [agent, "weak"]
    assert found["settings"]["methods"] == {"weak": WEAK}
