import sys

import gymnasium
import numpy as np
import pytest

from oware_agents import Agent, Minimax, Policy, make_agent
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
