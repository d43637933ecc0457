"""Time limits, masks in observations, random replacements and planes, in every form."""

import copy
import itertools
import pickle
import warnings

import gymnasium
import numpy as np
import pettingzoo.test
import pytest
from gymnasium.utils.env_checker import check_env
from reference import random_states
from stable_baselines3.common.env_checker import check_env as check_for_sb3
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

from oware_agents import Agent, make_agent
from oware_agents.arena import evaluate, write_games
from oware_env import Batch, IllegalMoveError, Oware, States, oware_v0, records
from oware_env.sb3 import make_vec_env

ID = "oware_env/Oware-v0"
NEW = {"mask_in_observation": True, "on_illegal": "random", "encoding": "planes"}
EACH = [*({name: value} for name, value in NEW.items()), NEW]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize(
    "opponent", ["minimax:2", {"random": 1, "minimax:3": 1}], ids=["kernel", "view"]
)
@pytest.mark.parametrize(
    "options", [*EACH, {"max_episode_steps": 3}, NEW | {"max_episode_steps": 9}], ids=str
)
def test_the_batch_equals_gymnasiums_own_over_single_environments(game, options, opponent, mode):
    options = options | {"game": game, "opponent": opponent, "capture_reward": 0.5}
    ours = gymnasium.make_vec(ID, 5, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(ID, 5, "sync", {"autoreset_mode": mode}, **options)
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    np.testing.assert_equal(ours.reset(seed=[3, 4, 5, 6, 7]), theirs.reset(seed=3))
    random, ends = np.random.default_rng(0), np.zeros(2)
    for _ in range(60):
        actions = random.integers(6, size=5)
        found, expected = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(
            *(
                [*s[:4], {**s[4], "final_obs": [*s[4].get("final_obs", ())]}]
                for s in (found, expected)
            )
        )
        assert found[0] in ours.observation_space
        ends += found[2].sum(), found[3].sum()
        if mode == "Disabled" and (done := found[2] | found[3]).any():
            np.testing.assert_equal(
                *(e.reset(options={"reset_mask": done})[0] for e in (ours, theirs))
            )
    assert ends.any()
    assert (ends[1] > 0) == ("max_episode_steps" in options)


@pytest.mark.parametrize("options", [*EACH, {"max_episode_steps": 5}], ids=str)
def test_the_checkers_are_content(options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        # SB3 says this of any three axes that are not a picture for its own CNN.
        warnings.filterwarnings("ignore", "(It seems that your observation|The minimal resolution)")
        env = gymnasium.make(ID, **options)
        check_env(env.unwrapped, skip_render_check=True)
        check_for_sb3(env)
    if "max_episode_steps" not in options:
        pettingzoo.test.api_test(oware_v0.env(**options), 50)
        pettingzoo.test.seed_test(lambda: oware_v0.env(**options), 50)


def test_planes_hold_each_pit_in_its_row_and_place(game):
    states = States(random_states(game, 50))
    for player in 0, 1:
        planes, flat = states.observe("planes", player), states.observe("onehot", player)
        rows = np.roll(states.boards.reshape(-1, 2, 6), player, 1)
        assert (planes[..., :16] == np.eye(16)[rows.clip(max=15)]).all()
        assert planes[..., 16] == pytest.approx(rows / game.total_seeds)
        assert (
            pytest.approx(
                np.tile(np.roll(states.stores, player, 1).T / game.total_seeds, (6, 1, 1))
            )
            == planes[..., 17].T
        )
        assert (planes[..., 18:] == flat[:, None, None, -2:]).all()
        assert (game.observe(states[7], "planes", player) == planes[7]).all()


NO_FIRST_PIT = "0-8-4-4-4-4-4-4-4-4-4-4-0-0-S"


def test_an_illegal_move_gives_way_to_any_legal_one_and_is_flagged():
    start = Oware().position(NO_FIRST_PIT)
    children = {Oware().play(start, action) for action in range(1, 6)}
    batch = Batch("oware", 200, position=start, on_illegal="random", mask_in_observation=True)
    batch.reset(seed=list(range(200)))
    step = batch.step([0] * 199 + [1])
    assert set(batch.states) == children
    assert step.illegal_move.tolist() == [True] * 199 + [False]
    assert not step.rewards.any()
    assert not step.terminated.any()
    assert (step.observations["action_mask"] == step.masks).all()
    env = oware_v0.env(position=start, on_illegal="random")
    for seed in range(5):
        env.reset(seed=seed)
        env.step(0)
        assert (env.position, env.infos["player_0"]["illegal_move"]) == (batch.states[seed], True)
        env.step(5)
        assert not any(info["illegal_move"] for info in env.infos.values())


def test_the_two_player_batch_truncates():
    batch, agent = Batch("oware", 3, max_episode_steps=2), make_agent("random", "oware")
    batch.reset(seed=0)
    steps = [batch.step(agent.act_batch(batch)) for _ in range(4)]
    assert [step.truncated.all() for step in steps] == [False, True] * 2
    assert not any(step.terminated.any() for step in steps)
    assert set(batch.states) == {Oware().initial_state()}


def test_sb3_is_told_of_a_truncation_and_given_the_last_observation():
    env = make_vec_env(ID, 2, seed=[0, 1], max_episode_steps=2, **NEW)
    single = gymnasium.make(ID, **NEW)
    env.reset(), single.reset(seed=0)
    for _ in range(2):
        (_, _, dones, infos), (last, *_) = env.step(np.array([0, 0])), single.step(0)
    assert dones.all()
    assert (infos[0]["TimeLimit.truncated"], infos[0]["episode"]["l"]) == (True, 2)
    np.testing.assert_equal(infos[0]["terminal_observation"], last)


@pytest.mark.filterwarnings("error")
def test_the_batch_is_its_own_monitor():
    class First:
        def predict(self, observations, **_):
            return observations["action_mask"].argmax(1), None

    env = make_vec_env(ID, 2, seed=0, mask_in_observation=True)
    plain = evaluate_policy(First(), env, 4, return_episode_rewards=True)
    env.seed(0)
    with pytest.warns(UserWarning, match="already wrapped with a `Monitor`"):
        monitored = VecMonitor(env)
    assert evaluate_policy(First(), monitored, 4, return_episode_rewards=True) == plain


def test_the_arena_shows_a_function_planes_and_the_mask():
    def player(observation, mask):
        assert observation["observation"].shape == (2, 6, 20)
        return observation["action_mask"].argmax()

    def run(agent, **options):
        return evaluate(agent, "oware", "easy", games=10, name="first", **options).results

    assert run(player, encoding="planes", mask_in_observation=True) == run(lambda _, m: m.argmax())
    env = gymnasium.make(ID, opponent=player, seat=1, **NEW).unwrapped
    env.reset()
    assert env.position == Oware().play(Oware().initial_state(), 0)


def test_the_arena_replaces_illegal_moves_and_says_how_many(tmp_path):
    def run(**options):
        return evaluate(lambda *_: 0, "oware", "easy", games=20, name="zero", **options)

    found = run(on_illegal="random", store=tmp_path / "run.db")
    write_games(tmp_path / "run.db", tmp_path / "games.ogn")
    replaced = [
        move
        for record in records.read(tmp_path / "games.ogn")
        for state, move in itertools.islice(
            zip(record.states(), record.moves, strict=False), 4, None
        )
        if record.tags[("South", "North")[state.turn]] == "zero" and move != 0
    ]
    (result,) = found.results
    assert (result.replaced_moves, result.illegal_moves) == (len(replaced), 0)
    assert set(replaced) == {1, 2, 3, 4, 5}
    assert f"{len(replaced)} illegal moves of zero were replaced" in found.warnings[0]
    assert run(on_illegal="random", store=tmp_path / "run.db") == found
    with pytest.raises(IllegalMoveError):
        run(on_illegal="raise")


@pytest.mark.parametrize("make", [lambda: gymnasium.make(ID), lambda: gymnasium.make_vec(ID, 3)])
def test_an_assigned_generator_makes_episodes_repeat_and_a_seed_still_wins(make):
    def starts(generator, seed=None):
        env = make()
        env.np_random = generator
        return np.array([env.reset(seed=None if n else seed)[0] for n in range(12)]).tobytes()

    rng = np.random.default_rng
    assert starts(rng(0)) == starts(rng(0)) != starts(rng(1))
    assert starts(rng(0), seed=5) == starts(rng(1), seed=5)


def test_a_numpy_integer_seeds_the_batchs_generator():
    env = gymnasium.make_vec(ID, 2)
    env.reset(seed=np.int64(7))
    assert (env.np_random_seed, env.np_random.random()) == (7, np.random.default_rng(7).random())


def test_before_a_reset_there_is_no_position_to_have():
    envs = (
        gymnasium.make(ID).unwrapped,
        gymnasium.make_vec(ID, 2),
        Batch("oware", 2),
        oware_v0.env(),
    )
    assert not any(hasattr(env, n) for env in envs for n in ("position", "positions", "states"))
    assert not make_vec_env(ID).has_attr("position")


def test_a_copy_of_a_batch_asks_its_opponents_kernel_afresh():
    env = gymnasium.make_vec(ID, 4, on_illegal="random")
    env.reset(seed=0), env.step([0] * 4)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    expected = env.step([1] * 4)
    for twin in twins:
        np.testing.assert_equal(twin.step([1] * 4), expected)


def test_an_agent_in_the_learners_seat_is_told_its_episodes():
    class Noting(Agent):
        def choose(self, view):
            seen.append((view.games.tolist(), view.first.tolist()))
            return view.masks.argmax(1)

    seen, env = [], gymnasium.make_vec(ID, 2, max_episode_steps=2, autoreset_mode="SameStep")
    env.reset(seed=0)
    for _ in range(3):
        env.step(Noting(Oware(), "noting").act_batch(env))
    assert [first for _, first in seen] == [[True] * 2, [False] * 2, [True] * 2]
    assert seen[0][0] == seen[1][0]
    assert len({*seen[0][0], *seen[2][0]}) == 4


def test_a_learners_game_goes_on_under_a_new_opponent_and_is_new_once_restored():
    class Watcher(Agent):
        def choose(self, view):
            seen.append((view.games[0], view.first[0]))
            return view.masks.argmax(1)

    env, seen = gymnasium.make_vec("oware_env/Oware-Random-v0", 2), []
    agent = Watcher(Oware(), "watcher")
    env.reset(seed=0)
    env.step(agent.act_batch(env))
    env.set_opponent("easy")
    env.step(agent.act_batch(env))
    env.restore(env.snapshot())
    env.step(agent.act_batch(env))
    env.step(agent.act_batch(env))
    (old, _), _, (new, _), _ = seen
    assert old != new
    assert seen == [(old, True), (old, False), (new, True), (new, False)]
