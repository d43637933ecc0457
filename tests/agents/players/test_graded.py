"""`noisy`, `sample`, `elo` and `transfer`, and what the shipped networks say of a position."""

import sys

import gymnasium
import numpy as np
import pytest
from reference import random_states

from oware_agents import Policy, make_agent
from oware_agents._players.noisy import calibration, highest_elo
from oware_agents.arena import evaluate, rate
from oware_env import Batch, Oware, States, make_game

GAME = Oware()
START = GAME.initial_state()
MANY = States.initial(GAME, 30_000)


def shares(name):
    return np.bincount(make_agent(name, GAME, seed=0).act_batch(MANY), minlength=6) / len(MANY)


@pytest.fixture
def users_module(tmp_path, monkeypatch):
    (tmp_path / "graded.py").write_text(
        "import numpy as np\nfrom oware_agents import Policy\n"
        "def size(observation, mask):\n    return {16: 1, 208: 2}[len(observation)]\n"
        "def wrong(observation, mask):\n    return 77\n"
        "policy = Policy(lambda seen: np.eye(6)[[3] * len(seen)], 'oware')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("graded", None)


@pytest.mark.parametrize(
    ("name", "random_share"), [("noisy:0.3:ppo", 0.3), ("noisy:0.5:noisy:.5:ppo", 0.75)]
)
def test_that_share_of_moves_is_random_and_the_rest_are_the_agents(name, random_share):
    expected = random_share / 6 + (1 - random_share) * shares("ppo")
    assert shares(name) == pytest.approx(expected, abs=0.01)


def test_without_noise_it_is_the_agent_itself_ties_and_all(game):
    states = random_states(game, 200)
    plain, quiet = (
        make_agent(name, game, 3).act_batch(states) for name in ("easy", "noisy:0:easy")
    )
    assert plain.tolist() == quiet.tolist()


@pytest.mark.parametrize("temperature", [1, 3])
def test_sampling_follows_the_networks_probabilities(temperature):
    found = make_agent("zero", GAME).analyse(START).probabilities
    weights = np.array(list(found.values())) ** (1 / temperature)
    assert shares(f"sample:{temperature}:zero") == pytest.approx(weights / weights.sum(), abs=0.01)


@pytest.mark.parametrize(
    "name", ["noisy:0.4:minimax:3", "sample:2:ppo", "elo:700", "noisy:.2:sample:1:zero"]
)
def test_a_graded_opponent_is_compiled_and_follows_the_environments_seed(name):
    assert make_agent(name, GAME).compiled
    batch = gymnasium.make_vec("oware_env/Oware-v0", 12, opponent=name, threads=2)
    _, info = batch.reset(seed=list(range(4, 16)))
    for _ in range(6):
        *_, info = batch.step(info["action_mask"].argmax(1))
    single = gymnasium.make("oware_env/Oware-v0", opponent=name).unwrapped
    for index, state in enumerate(batch.states):
        single.reset(seed=4 + index)
        for _ in range(6):
            single.step(single.action_masks().argmax())
        assert single.position == state
    assert len(set(batch.states)) > 3


@pytest.mark.usefixtures("users_module")
def test_a_users_agent_keeps_its_encoding_its_checks_and_its_own_settings():
    assert make_agent("noisy:0:graded:size", GAME, encoding="counts").act(START) == 1
    (result,) = evaluate("noisy:0.2:graded:wrong", GAME, "random", games=6).results
    assert (result.illegal_moves, "not 77" in result.first_illegal_move) == (6, True)
    assert shares("sample:1:graded:policy")[3] == pytest.approx(np.e / (np.e + 5), abs=0.01)
    own = sys.modules["graded"].policy
    assert (type(own), own.temperature, own.name) == (Policy, 0, "<lambda>")


@pytest.mark.parametrize(
    ("game", "wanted"),
    [
        ("oware", 200),
        ("oware", 850),
        ("oware", 1400),
        ("awari", 500),
        ("kalah", 800),
        ("oware:pits=4,seeds=3", 1000),
    ],
)
def test_elo_is_rated_near_its_name(game, wanted):
    assert rate(f"elo:{wanted}", game, games=2000, seed=11).elo == pytest.approx(wanted, abs=60)


@pytest.mark.parametrize(("game", "top"), [("oware", 2948), ("awari", 977), ("kalah", 1395)])
def test_elo_refuses_a_rating_that_no_depth_reaches(game, top):
    assert make_agent(f"elo:{top}", game).name == f"elo:{top}"
    with pytest.raises(ValueError, match=f"at {game} .* from 0 to {top}, not {top + 1}"):
        make_agent(f"elo:{top + 1}", game)


def test_every_rating_that_elo_takes_lies_on_a_calibrated_curve(game):
    curves = {f"minimax:{c['depth']}": c for c in calibration()["games"][str(game)]}
    top = highest_elo(str(game))
    for wanted in (*range(0, top, 7), top):
        agent = make_agent(f"elo:{wanted}", game)
        curve = curves[agent.__wrapped__.name]
        assert np.interp(agent.share, curve["shares"], curve["elos"]) == pytest.approx(wanted)


def test_elo_0_plays_at_random():
    assert shares("elo:0") == pytest.approx([1 / 6] * 6, abs=0.01)


@pytest.mark.parametrize(
    ("name", "game", "message"),
    [
        ("noisy", "oware", "share P of noisy:P:AGENT"),
        ("noisy:easy", "oware", "not 'easy'"),
        ("noisy:20:easy", "oware", "from 0 to 1, not 20"),
        ("noisy:nan:easy", "oware", "from 0 to 1"),
        ("noisy:0.2", "oware", "needs an agent"),
        ("noisy:0.2:eesy", "oware", "did you mean 'easy'"),
        ("sample:-1:ppo", "oware", "temperature T"),
        ("sample:1:minimax:2", "oware", "network that does not search"),
        ("sample:1:zero:800", "oware", "network that does not search"),
        ("unmasked", "oware", "as in unmasked:ppo"),
        ("elo:900", "kalah:seeds=3", "not for kalah:seeds=3: use noisy"),
        ("elo:strong", "oware", "whole number"),
        ("transfer:easy", "oware", "takes a network"),
        ("ppo", "oware:quiet_limit=30", "anyway as transfer:ppo"),
    ],
)
def test_a_bad_name_says_what_is_wanted(name, game, message):
    with pytest.raises(ValueError, match=message):
        make_agent(name, game)


@pytest.mark.parametrize("name", ["ppo", "zero", "zero:50"])
def test_a_network_plays_other_rules_when_told_to(name):
    rules = make_game("kalah:capture_empty=true")
    start = make_game("kalah").initial_state()
    own, told = make_agent(name, "kalah"), make_agent(f"transfer:{name}", rules)
    assert told.analyse(start).probabilities == own.analyse(start).probabilities
    (result,) = evaluate(told, rules, "random", games=40).results
    assert (result.agent, result.score > 0.85) == (f"transfer:{name}", True)


@pytest.mark.parametrize("name", ["ppo", "zero"])
def test_a_shipped_network_gives_its_probabilities_and_a_value_that_predicts(name, game):
    agent, batch = (
        make_agent(name, game),
        Batch(game, 300, autoreset=False, opening_moves=30 if game == GAME else 14),
    )
    step, starts = batch.reset(seed=0), batch.states
    found = [agent.analyse(state) for state in starts]
    for state, each in zip(starts, found, strict=True):
        assert tuple(each.probabilities) == game.legal_moves(state)
        assert sum(each.probabilities.values()) == pytest.approx(1)
        assert agent.act(state) in each.best_moves
    while step.masks.any():
        step = batch.step(agent.act_batch(batch))
    results = batch.states.results * (1 - 2 * starts.turns)
    assert np.corrcoef([each.value for each in found], results)[0, 1] > 0.25
