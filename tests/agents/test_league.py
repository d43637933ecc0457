import copy
import functools
import gc
import multiprocessing
import os
import pickle
import weakref
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_vec_env as stock_vec_env
from torch import nn

import oware_env
from oware_agents import League, Policy
from oware_agents.arena import evaluate
from oware_agents.sb3 import SelfPlayCallback
from oware_env import States
from oware_env.sb3 import make_vec_env

ID = "oware_env/Awari-v0"
SAMPLE = Path(__file__).parents[1] / "data" / "formats" / "league-1.safetensors"


def mlp(seed=0, inputs=208, activation=nn.ReLU):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(inputs, 8), activation(), nn.Linear(8, 6))


def league_of(snapshots=0, opponents=("random", "minimax:4"), **options):
    league = League("awari", opponents, **options)
    for seed in range(snapshots):
        league.add(mlp(seed))
    return league


def batch_for(league, count=64, **options):
    envs = gymnasium.make_vec(ID, count, opponent=league, **options)
    envs.reset(seed=0)
    return envs


def play(envs, steps):
    return [envs.step(envs.action_masks().argmax(1)) for _ in range(steps)]


def met(league):
    """Each opponent's games, from the printed table."""
    rows = [line.rsplit(maxsplit=3) for line in str(league).splitlines()[2:]]
    return {name: int(games.replace(",", "")) for name, _, games, _ in rows}


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_table_has_the_results_of_the_games_against_each_opponent(mode):
    league = league_of(1)
    envs, scores = batch_for(league, autoreset_mode=mode, capture_reward=0.001), {}
    for _, rewards, ended, _, info in play(envs, 60):
        entries = info.get("final_info", info)["opponent"]
        for entry, reward in zip(entries[ended], rewards[ended], strict=True):
            scores.setdefault(int(entry), []).append((1 + round(reward)) / 2)
    names = ["random", "minimax:4", "snapshot 1"]
    assert met(league) == {names[entry]: len(each) for entry, each in scores.items()}
    assert league.scores == pytest.approx({names[n]: np.mean(each) for n, each in scores.items()})


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("following", ["easy", "another league"])
def test_a_league_that_is_replaced_scores_its_games_in_progress_and_is_let_go(mode, following):
    league, other = league_of(1), league_of(opponents=["easy"])
    envs = batch_for(league, autoreset_mode=mode)
    envs.set_opponent(other if following == "another league" else following)
    play(copy.deepcopy(envs), 60)
    first, games = {}, 0
    for _, rewards, ended, _, info in play(envs, 150):
        games += ended.sum()
        for row in np.flatnonzero(ended):
            first.setdefault(row, (info.get("final_info", info)["opponent"][row], rewards[row]))
    assert sum(met(league).values()) == len(first) == 64
    for entry, name in enumerate(["random", "minimax:4", "snapshot 1"]):
        scores = [(1 + reward) / 2 for drawn, reward in first.values() if drawn == entry]
        assert league.scores[name] == pytest.approx(np.mean(scores))
    assert met(other)["easy"] == (games - 64 if following == "another league" else 0)
    assert not envs._games.opponents.earlier


def test_setting_the_same_league_again_loses_no_result():
    left_alone, league = league_of(1), league_of(1)
    play(batch_for(left_alone), 60)
    envs = batch_for(league)
    for _ in range(6):
        envs.set_opponent(league)
        play(envs, 10)
    assert str(league) == str(left_alone)


def test_a_single_environment_reports_too_and_a_forfeit_is_a_loss():
    league = League("awari", "random", self_play=1)
    env = gymnasium.make(ID, opponent=league)
    (_, info), over = env.reset(seed=0), False
    league.add(mlp())
    while not over:
        _, reward, over, _, info = env.step(info["action_mask"].argmax())
        assert info["opponent"] == 0
    assert league.scores == {"random": (1 + reward) / 2}
    assert env.reset()[1]["opponent"] == 1
    while not env.step(0)[2]:
        pass
    assert league.scores["snapshot 1"] == 0


def test_snapshots_get_their_share_and_a_game_keeps_its_opponent_to_its_end():
    league = league_of(self_play=0.7, size=2, prioritise=False)
    envs = batch_for(league, 256)
    before, started, latest = play(envs, 1)[0], [], 1
    assert set(before[4]["opponent"]) == {0, 1}
    for step in range(60):
        if step % 5 == 0:
            league.add(mlp(step))
            latest += 1
        (after,) = play(envs, 1)
        assert (after[4]["opponent"] == before[4]["opponent"])[~before[2]].all()
        new = after[4]["opponent"][before[2]]
        assert set(new) <= {0, 1, latest - 1, latest}
        started, before = [*started, *new], after
    assert np.mean(np.array(started) > 1) == pytest.approx(0.7, abs=0.05)
    assert [each.name for each in league.snapshots] == ["snapshot 11", "snapshot 12"]


@pytest.mark.parametrize(("prioritise", "power"), [(True, 2), (False, 0)])
def test_it_favours_the_opponent_that_the_learner_does_worst_against(prioritise, power):
    league = league_of(prioritise=prioritise)
    play(batch_for(league, 256), 200)
    games, weights = met(league), {name: (1 - s) ** power for name, s in league.scores.items()}
    assert league.scores["random"] > league.scores["minimax:4"] + 0.15
    share = games["minimax:4"] / sum(games.values())
    assert share == pytest.approx(weights["minimax:4"] / sum(weights.values()), abs=0.04)


@pytest.mark.parametrize("activation", [nn.ReLU, nn.GELU])
def test_later_training_cannot_change_a_snapshot_which_samples_its_moves(activation):
    network, states = mlp(activation=activation), States.initial("awari", 4000)
    snapshot = league_of().add(network)
    expected = network(torch.from_numpy(states[:1].observe("onehot"))).softmax(1)[0].tolist()
    with torch.no_grad():
        network[2].bias[0] += 100
    shares = np.bincount(snapshot.act_batch(states)) / 4000
    assert shares == pytest.approx(expected, abs=0.035)
    assert snapshot.compiled == (activation is nn.ReLU)


@pytest.mark.parametrize(
    ("encoding", "inputs", "activation"), [("onehot", 208, nn.ReLU), ("counts", 16, nn.Tanh)]
)
@pytest.mark.parametrize("temperature", [0, 1])
def test_a_snapshot_makes_the_same_moves_inside_a_step(encoding, inputs, activation, temperature):
    league = league_of(encoding=encoding)
    snapshot = league.add(mlp(0, inputs, activation), temperature=temperature)
    asked = copy.copy(snapshot)
    asked.frozen = False
    assert snapshot.compiled_move() is not None
    assert asked.compiled_move() is None
    assert data_equivalence(play(batch_for(snapshot), 40), play(batch_for(asked), 40))


def linear(weights, observations):
    return observations @ weights


def test_a_function_is_refused_as_it_cannot_be_frozen_and_a_partial_is_copied():
    weights, league = np.zeros((208, 6)), league_of()
    with pytest.raises(TypeError, match="follow the live weights"):
        league.add(Policy(lambda observations: observations @ weights, "awari"))
    snapshot = league.add(Policy(functools.partial(linear, weights), "awari"))
    weights[:, 0] = 100
    assert len(set(snapshot.act_batch(States.initial("awari", 200)))) == 6


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: League("awari", []), "needs a fixed opponent"),
        (lambda: League("awari", "nobody"), "unknown agent"),
        (lambda: League("awari", self_play=50), "from 0 to 1"),
        (lambda: league_of().add(Policy(mlp(), "kalah")), "plays kalah, not awari"),
        (lambda: league_of().add(Policy(mlp(inputs=16), "awari", "counts")), "observes counts"),
        (lambda: league_of().add(mlp(inputs=16)), "with the encoding onehot"),
        (lambda: league_of().add("minimax:2"), "fixed opponents"),
        (lambda: league_of().add("zero"), "fixed opponents"),
        (lambda: batch_for(League("kalah")), "the league plays kalah"),
        (lambda: batch_for([league_of(), "random"]), "cannot be part of a mix"),
    ],
)
def test_what_does_not_fit_is_refused_at_once(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def test_it_takes_its_encoding_from_the_environment():
    league = league_of()
    batch_for(league, encoding="counts")
    assert league.add(mlp(inputs=16)).compiled


def trajectory(league, envs, adds=(5, 10, 15)):
    steps = []
    for step in range(40):
        if step in adds:
            league.add(mlp(step))
        steps += play(envs, 1)
    return steps


def test_it_follows_the_environments_seed_on_any_number_of_threads():
    leagues = [league_of(size=2) for _ in range(2)]
    one, other = (trajectory(x, batch_for(x, 512, threads=n)) for n, x in enumerate(leagues, 1))
    assert data_equivalence(one, other)


@pytest.mark.parametrize("way", ["file", "pickle"])
def test_it_resumes_exactly_while_games_finish_against_snapshots_that_have_left(way, tmp_path):
    league = league_of(size=1, self_play=0.9)
    envs = batch_for(league, 256)
    trajectory(league, envs, adds=(34, 36, 38))
    games = envs.snapshot()
    league.save(tmp_path / "league.safetensors")
    again = pickle.loads(pickle.dumps(league))
    if way == "file":
        again = League.load(tmp_path / "league.safetensors")
    resumed = gymnasium.make_vec(ID, 256, opponent=again)
    resumed.restore(games)
    assert data_equivalence(trajectory(again, resumed), trajectory(league, envs))
    assert str(again) == str(league)


def leftmost(observation, mask):
    return mask.argmax()


def test_a_file_runs_no_code_that_it_names_and_holds_no_pickle(tmp_path):
    path = tmp_path / "league.safetensors"
    league = league_of(1, opponents=["easy", leftmost])
    league.save(path)
    with pytest.raises(ValueError, match="'leftmost', which is not built in"):
        League.load(path)
    assert str(League.load(path, ["easy", leftmost])) == str(league)
    league.add(mlp(activation=nn.GELU))
    with pytest.raises(ValueError, match="snapshot 2 is not a plain MLP"):
        league.save(path)
    assert len(League.load(path, ["easy", leftmost]).snapshots) == 1


def test_a_file_never_puts_a_built_in_agent_in_the_place_of_a_namesake(tmp_path):
    path = tmp_path / "league.safetensors"
    league_of(opponents=[Policy(mlp(), "awari", name="ppo")]).save(path)
    with pytest.raises(ValueError, match="'ppo', which is not built in"):
        League.load(path)
    league = league_of(opponents=["minimax:3", "noisy:0.10:easy", "elo:900"])
    league.save(path)
    assert str(League.load(path)) == str(league)


def test_a_file_holds_weights_that_lie_transposed_in_memory(tmp_path):
    league, network = league_of(), mlp()
    network[0].weight = nn.Parameter(torch.randn(208, 8).T)
    snapshot = league.add(network)
    league.save(tmp_path / "league.safetensors")
    (loaded,) = League.load(tmp_path / "league.safetensors").snapshots
    assert loaded.fingerprint() == snapshot.fingerprint()


def test_a_stored_league_opens_with_its_scores_and_snapshots_and_plays_on():
    league = League.load(SAMPLE)
    stored = {"random": 16, "minimax:2": 72, "snapshot 2": 20, "snapshot 3": 2}
    assert met(league) == stored
    assert [(each.fingerprint(), each.temperature) for each in league.snapshots] == [
        ("4902181fcdbbaa8e", 0.5),
        ("e757d0e4ebb24833", 1.0),
    ]
    play(batch_for(league, encoding="counts"), 60)
    assert all(games > stored[name] for name, games in met(league).items())
    assert league.add(mlp(inputs=16)).name == "snapshot 4"


def test_a_damaged_or_foreign_file_is_refused(tmp_path):
    whole, path = SAMPLE.read_bytes(), tmp_path / "league.safetensors"
    for damaged in whole[:-9], whole[:-4] + b"1234", b"":
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="is damaged"):
            League.load(path)
    with pytest.raises(ValueError, match="does not hold oware-env-league"):
        League.load(SAMPLE.with_name("weights-2.safetensors"))


def test_restoring_games_against_a_league_that_has_changed_says_what_to_do():
    league = league_of()
    envs = batch_for(league)
    games = envs.snapshot()
    league.add(mlp())
    with pytest.raises(ValueError, match="save it when you take the snapshot"):
        envs.restore(games)


def test_opponents_of_one_name_each_have_a_score():
    league = league_of(1, opponents=["easy", "easy", league_of(1).snapshots[0]])
    play(batch_for(league), 60)
    assert list(league.scores) == ["easy", "easy (2)", "snapshot 1 (2)", "snapshot 1"]
    assert list(met(league)) == list(league.scores)


def test_the_snapshot_of_an_unmasked_policy_plays_legal_moves():
    league = league_of(self_play=1)
    league.add(Policy(mlp(activation=nn.GELU), "awari", masked=False))
    play(batch_for(league), 60)
    assert list(league.scores) == ["snapshot 1"]


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_a_single_environment_does_not_read_the_originals_network(copied):
    def game(env):
        steps = [env.step(env.action_masks().argmax())]
        while not steps[-1][2]:
            steps.append(env.step(env.action_masks().argmax()))
        return steps

    league = league_of(1, self_play=1)
    env = gymnasium.make(ID, opponent=league).unwrapped
    env.reset(seed=0)
    twin, expected = copied(env), game(env)
    parameters = league.snapshots[0].network._parameters
    parameters[:] = np.random.default_rng(0).normal(0, 9, len(parameters))  # As if it were freed.
    assert data_equivalence(game(twin), expected)


def test_a_pickle_resumes_in_a_later_process_and_is_refused_in_a_worker(monkeypatch):
    pickled, sender = pickle.dumps(league_of(1)), os.getpid()
    monkeypatch.setattr(os, "getpid", lambda: sender + 1)
    batch_for(pickle.loads(pickled))
    with monkeypatch.context() as ray:
        ray.setenv("RAY_RAYLET_PID", "1")
        with pytest.raises(RuntimeError, match="in one process"):
            batch_for(pickle.loads(pickled))
    monkeypatch.setattr(multiprocessing, "parent_process", lambda: SimpleNamespace(pid=sender))
    with pytest.raises(RuntimeError, match="in one process"):
        batch_for(pickle.loads(pickled))


def test_snapshots_that_no_game_has_are_let_go():
    league = league_of(size=2)
    envs, added = batch_for(league), []
    for seed in range(30):
        added.append(weakref.ref(league.add(mlp(seed))))
        play(envs, 2)
    play(envs, 80)
    gc.collect()
    assert sum(snapshot() is not None for snapshot in added) == 2


def test_a_spec_holds_its_settings_and_an_id_keeps_the_league_itself():
    league = league_of(1, opponents={"easy": 3, "random": 1}, self_play=0.3, size=5)
    oware_env.register("lab/League-v0", "awari", opponent=league)
    env = gymnasium.make("lab/League-v0")
    assert env.unwrapped.league is league is make_vec_env("lab/League-v0", 2).get_attr("league")[0]
    again = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    assert again.spec.kwargs["opponent"]["league"] == {
        "game": "awari",
        "opponents": [["easy", 3], ["random", 1]],
        "self_play": 0.3,
        "size": 5,
        "prioritise": League.__init__.__kwdefaults__["prioritise"],
        "encoding": "onehot",
    }
    assert str(again.unwrapped.league).split()[9:11] == ["easy", "75%"]


def test_a_copy_of_an_environment_reports_nothing():
    league = league_of()
    assert any(step[2].any() for step in play(copy.deepcopy(batch_for(league)), 60))
    assert league.scores == {}


def test_single_environments_share_it_in_one_process_and_are_refused_in_others():
    league = league_of()
    envs = gymnasium.make_vec(ID, 2, vectorization_mode="sync", opponent=league)
    assert all(each is league for each in envs.get_attr("league"))
    envs = gymnasium.make_vec(ID, 2, vectorization_mode="async", opponent=league)
    with pytest.warns(UserWarning), pytest.raises(RuntimeError, match="in one process"):  # noqa: PT030
        envs.reset(seed=0)
    envs.close()


def model_for(envs):
    small = {"n_steps": 8, "batch_size": 32, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}
    return MaskablePPO("MlpPolicy", envs, seed=0, device="cpu", **small)


@pytest.mark.parametrize("native", [True, False])
def test_the_callback_adds_the_model_at_intervals(native):
    league, make = league_of(), make_vec_env if native else stock_vec_env
    model = model_for(make(ID, 4, env_kwargs={"opponent": league}))
    model.learn(512, callback=SelfPlayCallback(league, every=128))
    assert [each.compiled for each in league.snapshots] == [True] * 4
    assert len({each.fingerprint() for each in league.snapshots}) == 4
    assert any(name.startswith("snapshot") for name in league.scores)


@pytest.mark.parametrize("reset", [True, False])
def test_the_callback_counts_the_steps_of_short_calls_together(reset):
    league = league_of()
    model = model_for(make_vec_env(ID, 4, opponent=league))
    callback = SelfPlayCallback(league, every=64)
    for _ in range(5):
        model.learn(32, callback=callback, reset_num_timesteps=reset)
    assert len(league.snapshots) == 2


def test_the_callback_makes_greedy_snapshots_of_a_q_learner():
    league = league_of()
    envs = make_vec_env(ID, 4, opponent=league, on_illegal="random")
    model = DQN("MlpPolicy", envs, buffer_size=64, device="cpu")
    model.learn(64, callback=SelfPlayCallback(league, every=64))
    assert len(set(league.snapshots[0].act_batch(States.initial("awari", 200)))) == 1


def test_a_trained_model_that_is_no_plain_mlp_is_copied():
    league = league_of()
    envs = make_vec_env(ID, 4, opponent=league)
    model = MaskablePPO("MlpPolicy", envs, n_steps=16, policy_kwargs={"activation_fn": nn.GELU})
    model.learn(128, callback=SelfPlayCallback(league, every=64))
    assert len({each.fingerprint() for each in league.snapshots}) == 2


def test_the_callback_refuses_environments_that_do_not_play_its_league():
    with pytest.raises(ValueError, match="opponent=league"):
        model_for(make_vec_env(ID, 4)).learn(32, callback=SelfPlayCallback(league_of()))


@pytest.mark.slow
def test_stock_maskable_ppo_learns_by_self_play():
    league = League("kalah", ["random"], self_play=0.8)
    envs = make_vec_env(
        "oware_env/Kalah-v0", 256, opponent=league, opening_moves=4, capture_reward=0.1
    )
    model = MaskablePPO("MlpPolicy", envs, n_steps=16, batch_size=1024, learning_rate=2e-3, seed=0)
    model.learn(100_000, callback=SelfPlayCallback(league, every=10_000))
    assert evaluate(model, "kalah", "random").results[0].score > 0.85
