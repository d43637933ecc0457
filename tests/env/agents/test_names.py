import shutil
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from oware_agents import Agent, Minimax, Policy, make_agent
from oware_agents._networks.network import SHIPPED
from oware_env import Oware

START = Oware().initial_state()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("minimax:0", "from 1 to 25, not 0"),
        ("minimax:26", "from 1 to 25, not 26"),
        ("minimax:2.5", "not '2.5'"),
        ("minimax", "minimax:D must be a whole number"),
        ("easy:3", "takes nothing after a colon"),
        ("ruthles", "unknown agent 'ruthles' .did you mean 'ruthless'"),
        ("", "unknown agent ''"),
        ("no_such_module:play", "unknown agent 'no_such_module:play': Python finds no module"),
        ("mine.py:play", "not its file, as in mine:play"),
        ("code/mine.py", "not its file, as in mine:FUNCTION"),
        ("mine.play", "with a colon, as in mine:play"),
        ("runs/none", "no such run folder"),
        ("minmax:4", "did you mean 'minimax'"),
        ("json:lods", "did you mean 'loads'"),
        ("json:no_such_function", "'json' has no 'no_such_function'"),
        ("json:JSONDecoder", "is a class"),
        (make_agent("easy", "kalah"), "plays kalah, not oware"),
    ],
)
def test_a_bad_agent_is_named_with_what_is_allowed(name, message):
    with pytest.raises(ValueError, match=message):
        make_agent(name, "oware")


def test_a_function_is_found_by_module_and_name(tmp_path, monkeypatch):
    (tmp_path / "my_players.py").write_text("def last(observation, mask):\n    return 5\n")
    monkeypatch.syspath_prepend(tmp_path)
    agent = make_agent("my_players:last", "oware")
    del sys.modules["my_players"]
    assert (agent.name, agent.act(START)) == ("my_players:last", 5)


def test_an_object_with_act_is_given_states():
    class Fullest:
        def act(self, state):
            return max(range(6), key=lambda pit: state.board[6 * state.turn + pit])

    states = [START, Oware().position("4-4-4-4-4-4-0-4-8-4-4-4-0-0-N")]
    assert make_agent(Fullest(), "oware").act_batch(states).tolist() == [0, 2]


def test_an_error_in_a_users_agent_carries_the_position():
    with pytest.raises(ZeroDivisionError) as caught:
        make_agent(lambda _observation, _mask: 1 // 0, "oware").act(START)
    assert str(START) in caught.value.__notes__[0]


def test_a_network_made_for_another_encoding_is_told_which_it_was_shown():
    weights = np.ones((16, 6))
    for agent in lambda seen, _: (seen @ weights).argmax(), Policy(lambda s: s @ weights, "oware"):
        with pytest.raises(ValueError, match=r"shown the encoding onehot, of shape \(208,\)"):
            make_agent(agent, "oware").act(START)
    with pytest.raises(ValueError, match="an agent must be a name"):
        make_agent(weights, "oware")


def test_an_agent_refuses_what_it_cannot_move_in():
    agent = make_agent("ruthless", "oware")
    with pytest.raises(ValueError, match="the game is over"):
        agent.act(Oware().position("3-0-0-0-0-0-0-4-0-0-0-0-25-16-N"))
    with pytest.raises(ValueError, match="expected a State"):
        agent.act_batch([START, [4] * 12])
    with pytest.raises(ValueError, match="a sequence of states"):
        agent.act_batch(START)
    assert agent.act_batch([]).shape == (0,)


@pytest.mark.parametrize("base", [Agent, Minimax])
def test_a_subclass_that_replaces_act_makes_every_move(base):
    class Last(base):
        def act(self, state):
            return self.game.legal_moves(state)[-1]

    agent = Last(Oware(), "last" if base is Agent else 4)
    assert agent.act_batch([START] * 9).tolist() == [5] * 9
    env = gymnasium.make_vec("oware_env/Oware-v0", 9, opponent=agent, seat=1)
    env.reset()
    assert set(env.positions) == {Oware().play(START, 5)}


def test_an_agent_and_an_environment_with_one_seed_draw_independently():
    env, seen = gymnasium.make("oware_env/Oware-Random-v0").unwrapped, set()
    for seed in range(200):
        seat = env.reset(seed=seed)[1]["seat"]
        seen.add((seat, make_agent("random", "oware", seed=seed).act(START)))
    assert len(seen) == 12


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import json\njson.loads('')\n", "Expecting value"),
        ("\nimport no_such_helper\n", "No module named 'no_such_helper'"),
        ("\ndef play(:\n", "SyntaxError"),
        ("import sys\nsys.exit(0)\n", "ended the program"),
    ],
)
def test_a_module_that_fails_on_import_is_reported_with_its_line(
    source, cause, oware, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "failing.py").write_text(source)
    ran = oware("evaluate", "failing:play")
    assert (ran.status, ran.err.count("\n")) == (1, 1)
    assert cause in ran.err
    assert f"{tmp_path / 'failing.py'}, line 2" in ran.err


@pytest.mark.parametrize(
    ("module", "first"),
    [("code", "Python's own module code"), ("numpy", "another module"), ("ppo", "the agent ppo")],
)
def test_a_module_that_another_hides_is_told_so(module, first, oware, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / f"{module}.py").write_text("def play(observation, mask):\n    return 0\n")
    ran = oware("evaluate", f"{module}:play")
    assert first in ran.err
    assert f"came before your {module}.py" in ran.err


@pytest.mark.parametrize("folder", ["runs/2026-01-01T10:30", "lr:3", "ppo:1", "C:\\x"])
def test_a_path_that_exists_is_a_path_whatever_its_colons(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(folder).mkdir(parents=True)
    file = shutil.copy(SHIPPED / "oware-ppo.safetensors", f"{folder}/model.safetensors")
    for agent in file, f"ppo:{file}", Path(file), Path(folder):
        assert make_agent(agent, "oware").fingerprint() == make_agent("ppo", "oware").fingerprint()


def test_a_folder_does_not_hide_a_baseline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("minimax:2").mkdir()
    assert make_agent("minimax:2", "oware").depth == 2


@pytest.mark.parametrize("name", [r"C:\x\m.zip+C:\x\s.pkl", "runs/10:30/m.zip"])
def test_a_missing_path_with_colons_is_reported_as_a_path(name):
    with pytest.raises(FileNotFoundError, match=r"there is no .*m\.zip: expected a run folder"):
        make_agent(name, "oware")


@pytest.mark.parametrize("name", ["ppo:w.safetensors", "w.safetensors", "ppo:W.SafeTensors"])
def test_a_safetensors_name_never_leads_to_a_zip(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(f"{name.removeprefix('ppo:')}.zip").touch()
    with pytest.raises(FileNotFoundError, match="there is no"):
        make_agent(name, "oware")
