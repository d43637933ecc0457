import csv
import json
import random
import signal

import numpy as np
import pytest

from oware_agents import exact, training
from oware_agents._solver.solver import Solver, solver_for
from oware_agents.arena import benchmark
from oware_agents.arena._accuracy import file_for, in_phases, mover_keys, positions_for
from oware_env import Agent, IllegalMoveError, States, make_agent, make_game

EDITIONS = {
    "oware": "oware-endgames-2f1798",
    "awari": "awari-positions-488993",
    "kalah": "kalah-positions-a2a272",
    "minioware": "oware:pits=4,seeds=3-positions-06f1b7",
}
AWARI = make_game("awari")


def measured(agents, game="awari", **options):
    return benchmark(agents, game, measures=["accuracy"], **options)


def card(agent, game="awari", **options):
    return measured([agent], game, **options).scorecards[0]


class Scripted(Agent):
    """Answers by a function of the states, and keeps what it was asked."""

    def __init__(self, answer, **declared):
        super().__init__(AWARI, "scripted")
        vars(self).update(declared, answer=answer, asked=[])

    def choose(self, view):
        self.asked.append(view.states)
        return self.answer(view.states)


def first_legal(states):
    return states.masks.argmax(1)


@pytest.mark.parametrize(("name", "edition"), EDITIONS.items())
def test_a_set_is_its_published_edition_of_distinct_critical_positions(name, edition):
    solved = positions_for(make_game(name))
    states, values = solved.states, solved.values
    assert solved.edition == np.load(file_for(states.game))["edition"] == edition
    assert len(np.unique(mover_keys(states))) == len(states) >= 10_000
    assert np.array_equal(~np.isnan(values), states.masks)
    assert (np.nanmax(values, 1) > np.nanmin(values, 1)).all()
    for rows in in_phases(states, solved.most_seeds).values():
        for seat in 0, 1:
            assert ((rows & (states.turns == seat)).reshape(-1, 6).sum(1) == 1).all()


@pytest.mark.parametrize("name", EDITIONS)
def test_stored_values_of_small_positions_agree_with_the_solver(name):
    solved = positions_for(make_game(name))
    rows = np.flatnonzero(solved.states.boards.sum(1) <= 8)[:300]
    assert len(rows) == 300
    found = solver_for(solved.states.game, 8).results(solved.states[rows].packed)
    np.testing.assert_array_equal(found, solved.values[rows])


@pytest.mark.slow
@pytest.mark.parametrize("name", EDITIONS)
def test_stored_values_of_every_phase_agree_with_the_solver(name):
    solved = positions_for(make_game(name))
    found = solver_for(solved.states.game).results(solved.states[:300].packed)
    np.testing.assert_array_equal(found, solved.values[:300])


@pytest.mark.slow
@pytest.mark.parametrize("name", EDITIONS)
def test_perfect_is_always_right(name):
    share = card("perfect", name, games=2000).accuracy
    assert (share.score, share.trials) == (1, 10_200)


def test_accuracy_counts_the_moves_that_keep_the_result_by_phase():
    solved = positions_for(AWARI)
    best = dict(zip(solved.states, np.nanargmax(solved.values, 1), strict=True))
    worst = dict(zip(solved.states, np.nanargmin(solved.values, 1), strict=True))
    agent = Scripted(lambda states: [(worst if sum(s.board) > 24 else best)[s] for s in states])
    found = card(agent)
    assert found.accuracy.score == pytest.approx(2 / 3)
    by_phase = {phase: share.score for phase, share in found.accuracy_by_phase.items()}
    assert by_phase == {"early": 0, "middle": 1, "late": 1}


@pytest.mark.parametrize("name", EDITIONS)
def test_random_play_scores_its_expectation_within_a_hundredth_and_needs_no_solver(
    name, monkeypatch
):
    monkeypatch.delattr(Solver, "__init__")
    values = positions_for(make_game(name)).values
    right = values == np.nanmax(values, 1, keepdims=True)
    expected = (right.sum(1) / (~np.isnan(values)).sum(1)).mean()
    share = card("random", name).accuracy
    assert share.score == pytest.approx(expected, abs=0.015)
    assert share.interval == pytest.approx((share.score, share.score), abs=0.01)


def test_an_illegal_answer_is_wrong_and_is_reported():
    for on_illegal in "forfeit", "random":
        found = measured([Scripted(lambda states: [-1] * len(states))], on_illegal=on_illegal)
        assert found.scorecards[0].accuracy.score == 0
        assert "scripted answered 10,200 solved positions illegally" in found.warnings[0]
    with pytest.raises(IllegalMoveError):
        card(Scripted(lambda states: [-1] * len(states)), on_illegal="raise")


def test_stochastic_agents_draw_from_the_seed_and_leave_the_global_generators_alone():
    def by_global_generator(states):
        return [random.choice(np.flatnonzero(mask)) for mask in states.masks]

    before = random.getstate()
    for agent in "random", Scripted(by_global_generator):
        one, again, other = (card(agent, seed=seed).accuracy_by_phase for seed in (1, 1, 2))
        assert one == again != other
    assert random.getstate() == before


@pytest.mark.parametrize(
    ("declared", "games", "count"),
    [
        ({}, 2, 10_200),
        ({"seconds_a_move": 0.005}, None, 3600),
        ({"clocked": True}, None, 1200),
        ({"clocked": True}, 2, 12),
        ({"clocked": True}, 2000, 10_200),
    ],
)
def test_a_slow_agent_answers_the_first_positions(declared, games, count):
    agent = Scripted(first_legal, **declared)
    found = measured([agent], games=games)
    assert States.concatenate(agent.asked) == positions_for(AWARI).states[:count]
    assert found.scorecards[0].accuracy.trials == count
    assert (f"the first {count:,} for scripted" in found.citation) == (count < 10_200)


def test_differences_are_paired_by_position():
    found = measured(["minimax:2", "noisy:0.05:minimax:2"])
    (gap,), (low, high) = found.differences, found.scorecards[0].accuracy.interval
    assert gap.sign == 1
    assert gap.interval[1] - gap.interval[0] < high - low  # Unpaired, it would be 1.4 times that.


def test_memory_and_other_rules_are_left_out_with_the_reason():
    found = measured(["random", Scripted(first_legal, remembers=True)]).scorecards[1]
    assert found.accuracy is None
    assert "scripted keeps memory" in found.left_out["accuracy"]
    with pytest.raises(
        ValueError, match=r"for accuracy, solved positions .* not for awari:seeds=2"
    ):
        card("random", "awari:seeds=2")


def test_without_games_the_progress_and_a_check_speak_of_positions(oware, tmp_path):
    command = "benchmark", "easy", "elo:500", "--game", "awari", "--measures", "accuracy"
    assert "20,400 of 20,400 positions" in oware(*command, "--report", tmp_path / "report").err
    checked = oware("benchmark", "--verify", tmp_path / "report")
    assert checked.status == 0
    assert "The solved positions give the same scorecards" in checked.out


def test_every_output_of_oware_says_that_it_is_of_endgames(oware, tmp_path):
    files = {name: tmp_path / name for name in ("csv", "markdown", "latex", "ogn", "store")}
    flags = [f"--{name}={file}" for name, file in files.items()]
    command = "benchmark", "minimax:1", "random", "--measures", "accuracy", *flags
    printed = oware(*command, "--report", tmp_path / "report")
    assert printed.status == 0
    pages = files["markdown"], files["latex"], tmp_path / "report" / "report.html"
    for text in printed.out, *(page.read_text() for page in pages):
        assert "Endgame accuracy" in text
    assert EDITIONS["oware"] in files["csv"].read_text()
    resumed = json.loads(oware(*command, "--json").out)
    assert resumed["results"] == []
    assert resumed["settings"]["endgames_only"]
    assert EDITIONS["oware"] in resumed["citation"]
    assert f"{resumed['accuracy']['score']:.3f}" in printed.out


def test_labels_leave_out_the_set_from_either_seat(tmp_path, monkeypatch):
    def shared_with_the_set():
        exact.export_labels(tmp_path / "l.npz", "minioware", 1500, encoding="counts", table_seeds=8)
        seen = exact.load_labels(tmp_path / "l.npz")["observations"]
        measured_on = positions_for(make_game("minioware")).states.observe("counts")
        return set(map(bytes, seen)) & set(map(bytes, measured_on))

    assert not shared_with_the_set()
    monkeypatch.setattr("oware_agents.exact._labels.held_out", lambda states: states.over)
    assert shared_with_the_set()


def test_a_position_and_its_mirror_image_share_a_key():
    texts = "1-0-2-0-0-0-0-3-0-0-0-1-20-21-S-4", "0-3-0-0-0-1-1-0-2-0-0-0-21-20-N"
    others = "1-0-2-0-0-0-0-3-0-0-0-1-20-21-N", "1-0-2-0-0-0-0-3-0-0-0-1-21-20-S"
    keys = mover_keys(States(map(make_game("oware").position, (*texts, *others))))
    assert keys[0] == keys[1]
    assert len(set(keys)) == 3


def test_the_callback_logs_what_a_scorecard_gives(tmp_path):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.logger import configure

    from oware_agents.arena.sb3 import RatingCallback
    from oware_env.sb3 import make_vec_env

    env = make_vec_env("oware_env/Awari-v0", n_envs=2, opponent="random", seed=0)
    model = MaskablePPO("MlpPolicy", env, n_steps=2, batch_size=4, seed=0, device="cpu")
    model.set_logger(configure(str(tmp_path), ["json"]))
    model.learn(4, callback=RatingCallback("awari", games=2))
    last, found = json.loads((tmp_path / "progress.json").read_text().splitlines()[-1]), card(model)
    assert last["rating/accuracy"] == found.accuracy.score
    assert last["rating/accuracy_late"] == found.accuracy_by_phase["late"].score


def test_a_runs_curve_has_the_accuracy_that_a_scorecard_gives(tmp_path):
    small = {"steps": 2048, "n_envs": 128, "curve_points": 1, "curve_games": 2}
    folder = training.train("ppo", tmp_path / "run", game="awari", **small)
    (point,) = csv.DictReader((folder / "curve.csv").read_text().splitlines())
    assert float(point["rating/accuracy"]) == card(f"ppo:{folder}").accuracy.score


def test_a_run_begun_without_accuracy_resumes_and_ends_with_the_same_weights(tmp_path, monkeypatch):
    def interrupt(*_, **__):
        signal.raise_signal(signal.SIGINT)
        return {}

    small = {"steps": 8192, "n_envs": 128, "curve_points": 2, "curve_games": 2}
    with monkeypatch.context() as patch:
        patch.setattr("oware_agents.training._run.accuracies", interrupt)
        with pytest.raises(KeyboardInterrupt):
            training.train("ppo", tmp_path / "old", game="awari", **small)
    old = training.resume(tmp_path / "old")
    first, last = csv.DictReader((old / "curve.csv").read_text().splitlines())
    assert first["rating/accuracy"] == ""
    assert float(last["rating/accuracy"]) == card(f"ppo:{old}").accuracy.score
    new = training.train("ppo", tmp_path / "new", game="awari", **small)
    agents = (make_agent(f"ppo:{folder}", AWARI) for folder in (old, new))
    assert len({agent.fingerprint() for agent in agents} - {None}) == 1


def test_analyse_draws_its_worst_positions_and_says_what_its_shares_are_of(oware):
    from oware_env.pictures import text

    game = make_game("awari:seeds=2")
    (worst,) = exact.measure_mistakes("random", game, games=4, worst=1).worst
    printed = oware("analyse", "random", "--game", game, "--games", 4, "--worst", 1).out
    assert all(line in printed for line in text(worst.state).splitlines())
    assert f". {worst}" in printed
    assert "own games" in printed
