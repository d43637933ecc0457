import json
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from oware_agents import Agent, make_agent, training
from oware_agents.arena import _session, evaluate, write_games
from oware_env import Oware, make_game, records


def first_legal(observation, mask):
    return int(np.argmax(mask))


def last_legal(observation, mask):
    return int(np.flatnonzero(mask)[-1])


def replayed(tmp_path, *arguments, **options):
    (result,) = evaluate(*arguments, store=tmp_path / "run.db", **options).results
    write_games(tmp_path / "run.db", tmp_path / "games.ogn")
    return result, records.read(tmp_path / "games.ogn")


def test_every_figure_agrees_with_the_games_replayed(game, tmp_path):
    result, games = replayed(tmp_path, "minimax:2", game, "easy", games=60)
    seats = [int(record.tags["North"] == "minimax:2") for record in games]
    ends = [record.outcome for record in games]
    margins = [
        end.scores[seat] - end.scores[1 - seat] for end, seat in zip(ends, seats, strict=True)
    ]
    signs = np.sign(margins)

    def counts(part):
        return tuple(int((part == sign).sum()) for sign in (1, 0, -1))

    assert seats == [0, 1] * 30
    assert (result.wins, result.draws, result.losses) == counts(signs)
    assert [(s.wins, s.draws, s.losses) for s in result.seats] == [
        counts(signs[0::2]),
        counts(signs[1::2]),
    ]
    assert list(result.pairs) == np.bincount(signs[0::2] + signs[1::2] + 2, minlength=5).tolist()
    assert result.score == pytest.approx((signs.mean() + 1) / 2)
    assert result.interval[0] < result.score <= result.interval[1]
    assert result.mean_margin == pytest.approx(np.mean(margins))
    assert result.mean_length == pytest.approx(np.mean([len(record.moves) for record in games]))
    assert result.endings == Counter(end.reason.value for end in ends)
    assert result.distinct_games == len({record.moves for record in games})
    assert result.seconds_per_move > 0


def test_each_player_makes_its_own_moves_after_a_shared_opening(game, tmp_path):
    _, games = replayed(tmp_path, first_legal, game, last_legal, games=20, opening_moves=3)
    for one, other in zip(games[0::2], games[1::2], strict=True):
        assert one.moves[:3] == other.moves[:3]
    assert len({record.moves[:3] for record in games}) > 5
    for record in games:
        for state, move in list(zip(record.states(), record.moves, strict=False))[3:]:
            pick = min if record.tags[("South", "North")[state.turn]] == "first_legal" else max
            assert move == pick(game.legal_moves(state))


def test_results_follow_the_seed_and_nothing_else(monkeypatch):
    def run(opponents="minimax:3", **options):
        return evaluate("minimax:4", "oware", opponents, games=100, **options).results[-1]

    usual = run(seed=5)
    assert run(seed=5, threads=1) == run(seed=5, threads=3) == usual
    assert run(["random", "minimax:3"], seed=5) == usual
    assert run(seed=6) != usual
    monkeypatch.setattr(_session, "_MOST_PAIRS", 3)
    assert run(seed=5) == usual


@pytest.mark.parametrize("choice", [random.choice, np.random.choice])
def test_an_agent_that_draws_from_a_global_generator_repeats_and_leaves_it_alone(
    choice, monkeypatch
):
    def run():
        def agent(observation, mask):
            return choice(np.flatnonzero(mask).tolist())

        return evaluate(agent, "awari", "random", games=20, opening_moves=0).results[0]

    random.seed(1), np.random.seed(1)
    usual = run()
    assert (random.random(), np.random.rand()) == (
        random.Random(1).random(),
        np.random.RandomState(1).rand(),
    )
    monkeypatch.setattr(_session, "_MOST_PAIRS", 2)
    assert run() == usual
    assert usual.distinct_games == 20


def test_deterministic_players_from_the_start_get_a_warning():
    stuck = evaluate(first_legal, "kalah", last_legal, games=20, opening_moves=0)
    assert stuck.results[0].distinct_games == 2
    assert "only 2 of 20 games are distinct" in stuck.warnings[0]
    assert evaluate(first_legal, "kalah", last_legal, games=20).warnings == []
    assert evaluate(first_legal, "kalah", first_legal, games=20).warnings == []


@pytest.mark.parametrize("answer", [6, -1, 2.0, None, "0", True, np.array([1, 2])])
def test_an_answer_that_is_no_action_forfeits_and_is_reported_with_the_position(answer):
    found = evaluate(lambda *_: answer, "oware", "random", games=4, opening_moves=0)
    (result,) = found.results
    assert (result.losses, result.illegal_moves, result.mean_margin) == (4, 4, None)
    assert result.endings == {"illegal_move": 4}
    assert "4-4-4-4-4-4-4-4-4-4-4-4-0-0-S" in result.first_illegal_move
    assert result.first_illegal_move in found.warnings[0]


def test_only_the_games_with_an_illegal_move_are_forfeited(tmp_path):
    def sloppy(observation, mask):
        return first_legal(observation, mask) if mask.sum() > 1 else int(np.argmin(mask))

    result, games = replayed(tmp_path, "random", "awari", sloppy, games=60)
    forfeited = [record for record in games if record.outcome is None]
    assert 0 < len(forfeited) == result.opponent_illegal_moves < 60
    assert result.illegal_moves == 0
    assert result.wins >= len(forfeited)
    assert f"illegal in {forfeited[0].final}" in result.opponent_first_illegal_move
    for record in forfeited:
        assert record.tags[record.tags["Termination"].split()[0]] == "sloppy"


def test_an_agent_that_raises_is_reported_with_the_position():
    with pytest.raises(ZeroDivisionError) as raised:
        evaluate(lambda *_: 1 // 0, "oware", "random", opening_moves=0)
    assert "4-4-4-4-4-4-4-4-4-4-4-4-0-0-S" in raised.value.__notes__[0]


def test_without_a_quiet_limit_a_repeated_position_ends_the_game(tmp_path):
    result, games = replayed(tmp_path, "minimax:3", Oware(quiet_limit=None), "minimax:3", games=30)
    assert result.endings["repetition"] > 0
    assert result.endings == Counter(record.outcome.reason.value for record in games)


def test_a_repeat_inside_a_long_opening_does_not_end_the_game(tmp_path):
    game = Oware(quiet_limit=None)
    result, games = replayed(tmp_path, "minimax:2", game, "minimax:2", games=200, opening_moves=100)
    assert result.endings == Counter(record.outcome.reason.value for record in games)
    assert any(record.start != game.initial_state() for record in games)


def test_long_games_are_kept_whole(tmp_path):
    _, games = replayed(tmp_path, "minimax:2", Oware(quiet_limit=250), "minimax:2", games=20)
    assert max(len(record.moves) for record in games) > 260
    assert all(record.outcome for record in games)


def test_an_agent_under_a_clock_gets_one_position_at_a_time_for_the_same_games(monkeypatch):
    agent, sizes = make_agent("minimax:2", "awari"), set()
    usual = evaluate(agent, "awari", "easy", games=12).results
    choose = agent.choose
    monkeypatch.setattr(agent, "choose", lambda view: sizes.add(len(view)) or choose(view))
    agent.clocked = True
    assert evaluate(agent, "awari", "easy", games=12, name="minimax:2").results == usual
    assert sizes == {1}


@pytest.mark.parametrize(
    ("opponents", "names"),
    [
        ("easy, minimax:2-3", ["easy", "minimax:2", "minimax:3"]),
        (["minimax:1-2", "minimax:2", "random"], ["minimax:1", "minimax:2", "random"]),
        ([first_legal, first_legal], ["first_legal", "first_legal #2"]),
        ({"mine": last_legal, "theirs": "easy"}, ["mine", "theirs"]),
    ],
)
def test_opponents_can_be_listed_in_several_ways(opponents, names):
    assert [r.opponent for r in evaluate("random", "awari", opponents, games=2).results] == names


def test_a_command_keeps_its_commas():
    from oware_agents.arena._players import names_in

    command = "uci:java -Dbooks=a,b -jar X.jar"
    assert list(names_in(f"easy,{command}")) == ["easy", command]
    assert list(names_in("easy,zero:.")) == ["easy", "zero:."]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"games": 7}, "even.*not 7"),
        ({"games": 0}, "games must be a whole number"),
        ({"opening_moves": -1}, "opening_moves.*not -1"),
        ({"game": "awari:seeds=1", "opening_moves": 100}, "fewer opening moves"),
        ({"opponents": []}, "at least one opponent"),
        ({"opponents": "minimax:5-2"}, "from 5 to 25, not 2"),
        ({"opponents": "easy,ruthles"}, "did you mean 'ruthless'"),
        ({"threads": 0}, "threads"),
        ({"ray": "local"}, "running cluster"),
        ({"sead": 1}, "did you mean 'seed'"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        evaluate("random", **options)


def test_the_dictionary_is_plain_json_with_settings_and_versions():
    data = evaluate("easy", "kalah:seeds=3", "random", games=10, seed=3).to_dict()
    assert json.loads(json.dumps(data, allow_nan=False)) == data
    assert (data["settings"]["game"], data["settings"]["seed"]) == ("kalah:seeds=3", 3)
    assert {"opponent", "wins", "draws", "losses", "score", "interval"} <= set(data["results"][0])
    assert "oware-env" in data["versions"]


def test_an_agent_with_memory_is_asked_once_a_turn_though_it_draws_from_a_global_generator():
    class Counting(Agent):
        remembers, batched = True, False

        def choose(self, view):
            asked.extend(zip(view.games.tolist(), view.states, strict=True))
            return [np.random.choice(np.flatnonzero(mask)) for mask in view.masks]

    asked = []
    evaluate(Counting(make_game("kalah"), "counting"), "kalah", "easy", games=10)
    assert len(asked) == len(set(asked)) > 50


@pytest.mark.parametrize("folder", ["random", "lr=1,seed=0"])
def test_a_path_is_its_model_whatever_it_is_called(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    training.train("ppo", folder, game="kalah", steps=2048, n_envs=128, curve_points=0)
    (found,) = evaluate(Path(folder), "kalah", Path(folder), games=40).results
    assert found.pairs == (0, 0, 20, 0, 0)  # One policy in both seats splits every pair.


def test_forfeits_against_many_opponents_are_one_warning():
    (warning,) = evaluate(lambda seen, mask: 6, "oware", "minimax:1-3", games=10).warnings
    assert "forfeited 30 of 30 games against 3 opponents" in warning
