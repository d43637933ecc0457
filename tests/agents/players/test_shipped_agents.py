import copy
import pickle
import subprocess
import sys

import gymnasium
import pytest
from reference import random_states

from oware_agents import make_agent
from oware_agents._networks.network import SHIPPED
from oware_agents.arena import evaluate


def least_score(agent, game, opponent, games):
    """The lower end of the 95% interval."""
    [result] = evaluate(agent, game, [opponent], games=games, opening_moves=4, seed=7).results
    return result.interval[0]


@pytest.mark.parametrize("family", ["ppo", "zero"])
def test_each_file_is_at_most_two_megabytes(family, game):
    assert (SHIPPED / f"{game.name}-{family}.safetensors").stat().st_size <= 2_000_000


# In Awari and Kalah the opening often decides the game, which holds every score nearer to a half.
@pytest.mark.parametrize(
    ("name", "opponent", "bounds"),
    [
        ("ppo", "minimax:2", {"oware": 0.95, "awari": 0.72, "kalah": 0.79}),
        ("zero", "minimax:6", {"oware": 0.9, "awari": 0.58, "kalah": 0.66}),
    ],
)
def test_a_bare_network_beats_minimax(name, opponent, bounds, game):
    assert least_score(name, game, opponent, 1000) > bounds[game.name]


@pytest.mark.slow(boundscheck=True)
def test_search_beats_the_bare_network(game):
    bounds = {"oware": 0.95, "awari": 0.51, "kalah": 0.62}
    assert least_score("zero:200", game, "zero", 400) > bounds[game.name]


@pytest.mark.slow(boundscheck=True)
def test_they_play_without_torch():
    program = """
import sys
from oware_agents import make_agent
for name in "ppo", "zero", "zero:10":
    agent = make_agent(name, "oware")
    agent.act(agent.game.initial_state())
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("name", ["ppo", "zero", "zero:20"])
def test_they_are_training_opponents(name):
    env = gymnasium.make("oware_env/Oware-v0", opponent=name)
    (_, info), over = env.reset(seed=0), False
    while not over:
        _, reward, over, _, info = env.step(info["action_mask"].argmax())
    assert reward == -1


@pytest.mark.parametrize("name", ["zero", "zero:20"])
def test_copies_play_the_same_moves(name):
    agent = make_agent(name, "awari")
    states = random_states(agent.game, 50)
    for twin in pickle.loads(pickle.dumps(agent)), copy.deepcopy(agent):
        assert twin.act_batch(states).tolist() == agent.act_batch(states).tolist()


def test_a_budget_may_come_before_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "800").write_bytes((SHIPPED / "awari-zero.safetensors").read_bytes())
    own, shipped = make_agent("zero:50:800", "awari"), make_agent("zero:50", "awari")
    assert own.name == "zero:50:800"
    assert own.analyse(own.game.initial_state()) == shipped.analyse(own.game.initial_state())
    assert make_agent("zero:./800", "awari").analyse(own.game.initial_state()).depth == 0


@pytest.mark.parametrize(
    ("name", "game", "message"),
    [
        ("zero:0", "oware", "from 1 to 4000000, not 0"),
        ("zero:-5", "oware", "from 1 to 4000000, not -5"),
        ("zero:99999999", "oware", "from 1 to 4000000, not 99999999"),
        ("zero:0ms", "oware", "zero:Nms must be a whole number from 1"),
        ("zero:1.5s", "oware", "'1.5s' is neither a file nor a budget"),
        ("zero:", "oware", "no path after it"),
        ("zero:800:", "oware", "no path after it"),
        ("ppo:", "oware", "no path after it"),
        ("ppo:nowhere", "oware", "there is no nowhere: expected a run folder"),
        ("ppo:.", "oware", "holds no model.zip or model.safetensors"),
        ("zero", "kalah:seeds=3", "trained for kalah, not for kalah:seeds=3: train one"),
        ("ppo", "oware:quiet_limit=none", "trained for oware, not for oware:quiet_limit=none"),
    ],
)
def test_a_bad_name_says_what_is_wrong(name, game, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        make_agent(name, game)
