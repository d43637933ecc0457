import copy
import csv
import json

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from oware_agents import make_agent, training
from oware_agents.training._ppo.trainer import PpoTrainer
from oware_agents.training._settings import PpoSettings
from oware_env import Batch, States
from oware_env._support.threads import time_limit

SMALL = {"n_envs": 64, "n_steps": 8, "batch_size": 256, "hidden": (32,), "threads": 1}


def test_a_short_run_learns_and_leaves_a_complete_folder(tmp_path):
    folder = training.train(
        out=tmp_path / "run",
        game="awari",
        steps=80_000,
        n_envs=256,
        opponents=["random"],
        curve_opponents=["random"],
        curve_points=4,
        seed=3,
        threads=1,
    )
    recorded = json.loads((folder / "settings.json").read_text())
    assert (recorded["format"], recorded["algo"], recorded["settings"]["seed"]) == (2, "ppo", 3)
    assert recorded["versions"]["torch"] == torch.__version__
    curve = list(csv.DictReader((folder / "curve.csv").read_text().splitlines()))
    assert len(curve) == 4
    assert float(curve[-1]["score/random"]) > 0.8
    assert (folder / "curve.png").read_bytes().startswith(b"\x89PNG")
    logged = EventAccumulator(str(folder / "tensorboard")).Reload()
    assert len(logged.Scalars("score/random")) == 4

    batch = Batch("awari", 200, opening_moves=8)
    seen = batch.reset(seed=0)
    expected, _ = MaskablePPO.load(folder / "model.zip").predict(
        seen.observations, action_masks=seen.masks, deterministic=True
    )
    assert (make_agent(f"ppo:{folder}", "awari").act_batch(batch) == expected).all()


@pytest.mark.parametrize(
    ("encoding", "hidden"),
    [("onehot", (20,)), ("onehot", (128, 10)), ("planes", (192,)), ("counts", (64, 64))],
)
def test_the_lean_loops_compute_what_sb3_contribs_do(encoding, hidden):
    network = {"encoding": encoding, "hidden": hidden}
    trainer = PpoTrainer(PpoSettings(**SMALL | network | {"batch_size": 512, "n_epochs": 3}))
    trainer.advance()
    lean = trainer.model
    lean.collect_rollout(trainer._env, trainer._observations)
    stock = copy.copy(lean)
    stock.policy, stock.rollout_buffer = copy.deepcopy((lean.policy, lean.rollout_buffer))
    stock.set_logger(Logger(None, []))

    rollout = next(stock.rollout_buffer.get())
    values, log_probs, _ = stock.policy.evaluate_actions(
        rollout.observations, rollout.actions.long().flatten(), rollout.action_masks
    )
    torch.testing.assert_close(log_probs, rollout.old_log_prob)
    torch.testing.assert_close(values.flatten(), rollout.old_values)

    before = copy.deepcopy(lean.policy.state_dict())
    lean.update(lean.learning_rate)
    MaskablePPO.train(stock)
    torch.testing.assert_close(lean.policy.state_dict(), stock.policy.state_dict())
    assert not torch.allclose(before["action_net.weight"], lean.policy.action_net.weight)


def test_a_rollout_records_what_happened_in_each_game():
    settings = PpoSettings(**SMALL | {"n_steps": 40}, game="awari")
    trainer = PpoTrainer(settings)
    replay, model, first = copy.deepcopy(trainer._env), trainer.model, trainer._observations
    last, _ = model.collect_rollout(trainer._env, first)
    buffer = model.rollout_buffer
    steps = [replay.step(actions.astype(int)) for actions in buffer.actions[:, :, 0]]
    assert (buffer.observations == [first, *(step[0] for step in steps[:-1])]).all()
    value = model.policy.predict_values(torch.from_numpy(last)).detach().numpy()[:, 0]
    advantage = 0
    for t, (_, reward, ended, _, _) in reversed(list(enumerate(steps))):
        future = settings.gamma * ~ended * (value + settings.gae_lambda * advantage)
        advantage, value = reward + future - buffer.values[t], buffer.values[t]
        assert buffer.advantages[t] == pytest.approx(advantage, abs=1e-4)
    assert sum(step[2].sum() for step in steps) > 64


def test_a_rollout_that_is_cut_short_changes_nothing():
    trainer = PpoTrainer(PpoSettings(**SMALL | {"n_steps": 2000}, opponents=("minimax:8",)))
    before = copy.deepcopy(trainer.state_dict())
    with pytest.raises(TimeoutError), time_limit(0.015):
        trainer.advance()
    after = trainer.state_dict()
    torch.testing.assert_close(*([s["steps"], s["games"], s["random"]] for s in (before, after)))
    assert before["league"] == after["league"]


def test_sampled_moves_follow_the_policy():
    from oware_agents.training._ppo.trainer import _sample

    torch.manual_seed(0)
    chances = torch.tensor([0.5, 0.0, 0.3, 0.0, 0.15, 0.05])
    drawn = _sample(chances.log().clamp(min=-1e8)[:, None].repeat(1, 20_000))
    assert np.bincount(drawn) / 20_000 == pytest.approx(chances.numpy(), abs=0.012)
    assert not np.isin(drawn, [1, 3]).any()


@pytest.mark.parametrize(("pass_score", "stage"), [(0.0, 2), (1.0, 0)])
def test_the_curriculum_moves_on_only_when_the_policy_passes(pass_score, stage, monkeypatch):
    monkeypatch.setattr("oware_agents.training._ppo.curriculum.EXAM_STEPS", 512)
    opponents = ("easy", "minimax:2", "minimax:3")
    trainer = PpoTrainer(
        PpoSettings(**SMALL, opponents=opponents, curriculum=True, pass_score=pass_score)
    )
    for _ in range(4):
        trainer.advance()
    facing = [opponent.agent.name for opponent in trainer._env._games.opponents.mix]
    assert facing == list(opponents[: stage + 1])


def test_self_play_mixes_the_latest_snapshots_with_minimax():
    league = {"self_play": 0.6, "pool_size": 2, "snapshot_steps": 512, "prioritise": False}
    trainer = PpoTrainer(PpoSettings(**SMALL, opponents=("easy",), **league))
    assert [member.weight for member in trainer._league._members()] == [1]
    for _ in range(3):
        trainer.advance()
    latest = trainer.agent().fingerprint()
    trainer.advance()
    assert [each.weight for each in trainer._league._members()] == pytest.approx([0.4, 0.3, 0.3])
    assert trainer._league.snapshots[-1].fingerprint() == latest
    assert set(trainer._env.snapshot()["facing"]) >= {0, 1, 2}


def networks_in(state):
    return json.loads(state["league"]["state"])["networks"].keys()


def test_a_run_resumes_exactly_while_games_finish_against_snapshots_that_left_the_pool():
    settings = PpoSettings(
        n_envs=32, n_steps=4, hidden=(8,), self_play=0.8, pool_size=2, snapshot_steps=128, threads=1
    )
    whole = PpoTrainer(settings)
    for _ in range(8):
        whole.advance()
    saved = copy.deepcopy(whole.state_dict())
    assert len(networks_in(saved)) > 4
    for _ in range(40):
        whole.advance()
    expected = whole.state_dict()
    assert not networks_in(expected) & networks_in(saved)

    resumed = PpoTrainer(settings)
    resumed.load_state_dict(saved)
    for _ in range(40):
        resumed.advance()
    found = resumed.state_dict()
    assert found["league"].pop("state") == expected["league"].pop("state")
    for part in "policy", "games", "league":
        torch.testing.assert_close(found[part], expected[part], rtol=0, atol=0)


def test_snapshots_sample_their_moves_and_the_policy_that_is_scored_does_not():
    trainer = PpoTrainer(
        PpoSettings(n_envs=8, n_steps=4, hidden=(8,), self_play=0.5, snapshot_steps=32)
    )
    trainer.advance(), trainer.advance()
    snapshot, starts = trainer._league.snapshots[-1], States.initial("oware", 6000)
    assert np.bincount(snapshot.act_batch(starts)) / 6000 == pytest.approx([1 / 6] * 6, abs=0.06)
    assert len(set(trainer.agent().act_batch(starts))) == 1


def test_a_run_can_start_from_another_of_its_shape(tmp_path):
    small = {"game": "awari", "n_envs": 8, "steps": 128, "curve_points": 0, "hidden": (16,)}
    first = training.train("ppo", tmp_path / "first", **small)
    further = training.train(
        "ppo", tmp_path / "further", **small, seed=1, learning_rate=0, start_from=str(first)
    )
    assert (
        make_agent(f"ppo:{first}", "awari").fingerprint()
        == make_agent(f"ppo:{further}", "awari").fingerprint()
    )
    with pytest.raises(ValueError, match=r"'kalah'.* but .* is \('awari'"):
        training.train(
            "ppo", tmp_path / "other", **small | {"game": "kalah"}, start_from=str(first)
        )
    first.rename(tmp_path / "moved")
    assert training.resume(further) == further
