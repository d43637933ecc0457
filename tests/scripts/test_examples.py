import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from oware_agents import Minimax, make_agent
from oware_env import Batch, Kalah, States, advantages

EXAMPLES = Path(__file__).parents[2] / "scripts" / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def score_against_random(printed):
    return score_against("random", printed)


def score_against(name, printed):
    return float(re.search(rf"^{name} +\d+ +\d+ +\d+ +([\d.]+)", printed, re.MULTILINE)[1])


def test_the_aec_loop_plays_a_game_to_its_end(run):
    assert "player_0 gets +1" in run("aec_loop.py")


@pytest.mark.slow
def test_the_single_file_ppo_soon_beats_random_play(run):
    assert score_against_random(run("single_file_ppo.py", 80_000)) > 0.75


def as_if_turns_alternated(steps, values, **options):
    """`advantages` with the usual slip: the next value always counts against the mover."""
    games, altered = np.arange(len(steps[0].turns)), []
    for number, step in enumerate(steps):
        rewards = np.zeros_like(step.rewards)
        rewards[:, (number - 1) % 2] = step.rewards[games, steps[number - 1].turns]
        altered.append(step._replace(turns=np.full(len(games), number % 2), rewards=rewards))
    return advantages(altered, values, **options)


@pytest.mark.slow
def test_self_play_beats_minimax_2_at_kalah_and_not_with_the_wrong_sign(run, monkeypatch):
    assert score_against("minimax:2", run("self_play.py", 1_000_000)) > 0.55
    monkeypatch.setattr("oware_env.advantages", as_if_turns_alternated)
    assert score_against("minimax:2", run("self_play.py", 1_000_000)) < 0.3


@pytest.mark.slow
def test_q_learning_approaches_perfect_play(run, tmp_path):
    printed = run("tabular_q.py", 400_000, tmp_path / "q.png")
    assert float(printed.partition("%")[0]) > 98
    assert "learned [-1, -1, 0], true [-1, -1, 0]" in printed
    assert (tmp_path / "q.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_ppo_without_masks_learns_to_finish_and_win_games(run):
    assert score_against_random(run("unmasked_ppo.py", 300_000)) > 0.6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "steps"), [("dqn.py", 400_000), ("convolutional_ppo.py", 200_000)]
)
def test_dqn_and_a_convolutional_policy_learn_to_beat_easy(run, name, steps):
    assert score_against("easy", run(name, steps)) > 0.5


@pytest.mark.slow
def test_maskable_ppo_trains_in_subprocesses():
    command = [sys.executable, EXAMPLES / "maskable_ppo.py", "12000"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert score_against_random(printed) > 0.6
    assert "forfeit" not in printed


@pytest.fixture(scope="module")
def batched_search():
    return runpy.run_path(str(EXAMPLES / "batched_search.py"))


@pytest.mark.parametrize("game", ["oware", "awari", "kalah"])
def test_the_batched_search_finds_the_values_and_moves_of_minimax(batched_search, game):
    batch, player = Batch(game, 4), make_agent("random", game, seed=0)
    batch.reset(seed=0)
    seen, endings = [], 0
    while endings < 4:  # So that some searches meet the end of a game.
        seen.append(batch.states)
        endings += batch.step(player.act_batch(batch)).terminated.sum()
    states = States.concatenate(seen)

    values = batched_search["move_values"](states, 3)
    moves = batched_search["BatchedSearch"](batch.game, 3, seed=0).act_batch(states)
    for state, row, move in zip(states, values, moves, strict=True):
        expected = Minimax(batch.game, 3).analyse(state)
        assert {a: value for a, value in enumerate(row) if value > -np.inf} == expected.values
        assert move in expected.best_moves


def test_the_batched_search_breaks_ties_evenly(batched_search):
    agent = batched_search["BatchedSearch"](Kalah(), 1, seed=0)
    counts = np.bincount(agent.act_batch(States.initial(Kalah(), 4000)), minlength=6)
    assert counts[:2].tolist() == [0, 0], "only the last four houses reach the store"
    assert counts[2:] == pytest.approx([1000] * 4, abs=120)


def test_the_batched_search_beats_random_play(run):
    assert score_against_random(run("batched_search.py", 2)) > 0.9


def test_playouts_in_numba_are_rated_far_above_random_play(run):
    rated = re.match(r"playouts:20 at kalah: (\d+) (± \d+ )?Elo", run("numba_playouts.py", 20))
    assert int(rated[1]) > 400


def test_an_agent_from_another_package_is_found_by_name_and_rated(oware, tmp_path, monkeypatch):
    from oware_env._support.plugins import agent_factories

    project = tomllib.loads((EXAMPLES / "own_agent" / "pyproject.toml").read_text())["project"]
    [(group, entries)] = project["entry-points"].items()
    installed = tmp_path / "hoarder-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: hoarder\nVersion: 1.0\n")
    lines = [f"{name} = {entries['hoarder']}" for name in ("hoarder", "minimax")]
    (installed / "entry_points.txt").write_text("\n".join([f"[{group}]", *lines]))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES / "own_agent")
    agent_factories.cache_clear()
    try:
        rated = oware("rate", "hoarder:0.2", "--games", 200)
        assert agent_factories()["minimax"].module.startswith("oware_agents"), (
            "ours cannot be replaced"
        )
    finally:
        agent_factories.cache_clear()
    assert rated.status == 0
    assert re.search(r"hoarder:0.2 at oware: [\d,]+ (± \d+ )?Elo", rated.out)
