import copy
import pickle
import random
import warnings

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as checkers
from reference import random_states

from oware_env import IllegalMoveError, awari_v0, kalah_v0, oware_v0
from oware_env._envs.registration import register_ours as register


def make(game, **options):
    env = pettingzoo.make("aec", f"oware_env/{game.name}-v0", **options)
    env.reset(seed=0)
    return env


def play_out(env, rng):
    """Each agent's return as `last` reports it, and the moves that were made."""
    returns, moves = dict.fromkeys(env.possible_agents, 0.0), []
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        returns[agent] += reward
        done = terminated or truncated
        moves.append(None if done else rng.choice(np.flatnonzero(seen["action_mask"])))
        env.step(moves[-1])
    return returns, moves


@pytest.mark.parametrize("encoding", ["onehot", "counts"])
def test_pettingzoos_checkers_pass_without_warnings(game, encoding, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        if pettingzoo.__version__.startswith("1.27"):  # It frowns on all dicts but its own games'.
            warnings.filterwarnings("ignore", "Observation (space for each|is not a NumPy)")
        checkers.api_test(make(game, encoding=encoding), num_cycles=200)
        checkers.seed_test(lambda: make(game, encoding=encoding, opening_moves=2), num_cycles=50)
        checkers.render_test(lambda render_mode: make(game, render_mode=render_mode))


def test_the_global_state_passes_pettingzoos_checks(game):
    from pettingzoo.test.state_test import test_state, test_state_space

    env = make(game)
    test_state_space(env)
    test_state(env, 5)
    assert env.state_space.contains(env.state())


def test_registering_again_is_silent():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        register()
    assert pettingzoo.make("aec", "oware_env/kalah-v0", seeds=2).game.total_seeds == 24


@pytest.mark.parametrize("capture_reward", [0.0, 0.1])
def test_returns_are_the_result_plus_the_shaped_margin_from_both_seats(game, capture_reward):
    env, rng = make(game, capture_reward=capture_reward), random.Random(0)
    for _ in range(40):
        env.reset()
        returns, _ = play_out(env, rng)
        margin = env.position.stores[0] - env.position.stores[1]
        assert returns["player_0"] == pytest.approx(np.sign(margin) + capture_reward * margin)
        assert returns["player_1"] == pytest.approx(-returns["player_0"])
        assert env.agents == []


def test_an_extra_move_keeps_the_turn_and_is_not_paid_twice():
    env = awari_v0.env(capture_reward=1.0)
    env.reset()
    env.step(3)
    assert (env.agent_selection, env.last()[1]) == ("player_0", 1.0)
    env.step(0)
    assert (env.agent_selection, env.last()[1]) == ("player_1", -5.0)
    assert env._cumulative_rewards["player_0"] == 4.0


def test_agents_take_turns_as_the_rules_say(game):
    env, rng = make(game), random.Random(3)
    state = game.initial_state()
    while not state.over:
        assert env.agent_selection == f"player_{state.turn}"
        assert not env.observe(f"player_{1 - state.turn}")["action_mask"].any()
        action = rng.choice(game.legal_moves(state))
        state = game.play(state, action)
        env.step(action)
        assert env.unwrapped.position == state


def test_each_agent_sees_its_own_row_first():
    env = oware_v0.env(encoding="counts")
    env.reset(options={"position": "1-2-3-4-5-0-0-0-0-0-1-17-6-9-N-30"})
    south, north = [1, 2, 3, 4, 5, 0], [0, 0, 0, 0, 1, 17]
    expected = {
        "player_0": [*np.divide([*south, *north, 6, 9], 48), 0.5, 0],
        "player_1": [*np.divide([*north, *south, 9, 6], 48), 0.5, 1],
    }
    for agent, numbers in expected.items():
        assert env.observe(agent)["observation"] == pytest.approx(numbers)
    assert env.observe("player_1")["action_mask"].tolist() == [0, 0, 0, 0, 1, 1]


def test_onehot_is_a_slot_for_each_pit_and_then_the_counts(game):
    onehot, counts = make(game), make(game, encoding="counts")
    for state in random_states(game, 200):
        for env in onehot, counts:
            env.reset(options={"position": state})
        seen = onehot.observe("player_0")
        assert onehot.observation_space("player_0").contains(seen)
        slots, rest = np.split(seen["observation"], [192])
        assert (slots.reshape(12, 16) == np.eye(16)[np.minimum(state.board, 15)]).all()
        assert (rest == counts.observe("player_0")["observation"]).all()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_game_and_the_random_state(game, clone):
    env = make(game, opening_moves=6, end_on_repetition=True)
    twin = clone(env)
    assert play_out(twin, random.Random(1)) == play_out(env, random.Random(1))
    twin.reset(), env.reset()
    assert twin.position == env.position != game.initial_state()


def test_an_illegal_move_forfeits_and_the_next_game_starts_in_order():
    env = oware_v0.env()
    env.reset()
    for action in 0, 0, 0:
        env.step(action)
    assert env.rewards == {"player_0": -1, "player_1": 1}
    assert env.infos == {"player_0": {"illegal_move": True}, "player_1": {"illegal_move": False}}
    assert play_out(env, None) == ({"player_0": -1, "player_1": 1}, [None, None])
    env.reset()
    assert env.infos["player_0"] == {"illegal_move": False}
    assert env.agent_selection == "player_0"
    env.step(0)
    assert env.agent_selection == "player_1"


@pytest.mark.parametrize(
    ("action", "error"), [(0, IllegalMoveError), *[(a, ValueError) for a in (6, -1, 2.0, None)]]
)
def test_a_refused_action_leaves_the_game_as_it_was(action, error):
    env = oware_v0.env(on_illegal="raise" if action == 0 else "forfeit")
    env.reset(options={"position": "0-8-4-4-4-4-4-4-4-4-4-4-0-0-S"})
    before = env.position
    with pytest.raises(error, match=str(action)):
        env.step(action)
    assert (env.position, env.agent_selection, env.last()[2]) == (before, "player_0", False)


def test_calls_out_of_order_say_what_to_do():
    env = kalah_v0.env()
    for call in lambda: env.step(0), lambda: env.observe("player_0"), env.last, env.agent_iter:
        with pytest.raises(RuntimeError, match=r"call reset\(\) before"):
            call()
    env.reset()
    with pytest.raises(RuntimeError, match=r"call step\(\)"):
        list(env.agent_iter())
    env.reset(options={"position": "0-0-0-0-0-1-5-5-0-0-0-0-19-18-S"})
    env.step(5)
    with pytest.raises(ValueError, match="the only action is None"):
        env.step(0)
    env.step(None), env.step(None)
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(None)


def test_max_cycles_truncates(game):
    env = make(game, max_cycles=2)
    assert play_out(env, random.Random(0))[1][4:] == [None, None]
    assert not env.position.over
    assert env.observe(f"player_{env.position.turn}")["action_mask"].any(), "for bootstrapping"


def test_unknown_reset_options_are_ignored_but_a_slip_is_pointed_out():
    env = oware_v0.env()
    env.reset(options={"anything": 1})
    with pytest.raises(ValueError, match="options must be a dict"):
        env.reset(options=env.position)
    with pytest.warns(UserWarning, match="did you mean 'position'"):
        env.reset(options={"postion": "1-0-3-0-2-0-0-0-0-0-0-0-21-21-S"})
    assert env.position == env.game.initial_state()


def test_a_repeated_position_ends_the_game_only_on_request():
    for wanted, moves in (True, 12), (False, 60):
        env = oware_v0.env(end_on_repetition=wanted, position="0-0-0-0-0-1-0-0-0-0-0-1-23-23-S")
        env.reset()
        assert len(play_out(env, random.Random(0))[1]) == moves + 2
        assert env.game.outcome(env.position).reason == ("repetition" if wanted else "quiet_limit")
