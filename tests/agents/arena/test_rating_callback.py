from unittest import mock

import pytest
import torch
from sb3_contrib import MaskablePPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from oware_agents.arena import evaluate, rate
from oware_agents.arena.sb3 import RatingCallback
from oware_env.sb3 import make_vec_env


def trained(callback=None, **options):
    env = make_vec_env("oware_env/Awari-v0", n_envs=8, opponent="random", seed=0)
    small = {"n_steps": 8, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}
    model = MaskablePPO("MlpPolicy", env, seed=0, device="cpu", **small, **options)
    return model.learn(256, callback=callback)


def test_ratings_reach_tensorboard_and_training_is_undisturbed(tmp_path):
    callback = RatingCallback("awari", every=128, games=60)
    rated, plain = trained(callback, tensorboard_log=str(tmp_path)), trained()
    events = EventAccumulator(str(next(tmp_path.iterdir()))).Reload().Scalars("rating/elo")
    assert [event.step for event in events] == [0, 128, 256]
    assert [event.value for event in events] == pytest.approx([r.elo for _, r in callback.history])
    assert all(map(torch.equal, rated.policy.parameters(), plain.policy.parameters()))


def test_the_bound_of_a_policy_that_forfeits_every_game_is_not_logged_as_its_elo(tmp_path):
    env = make_vec_env("oware_env/Awari-v0", n_envs=2, opponent="random", seed=0)
    model = MaskablePPO("MlpPolicy", env, n_steps=2, batch_size=4, tensorboard_log=str(tmp_path))
    with mock.patch("oware_agents.arena.sb3.rate", return_value=rate(lambda *_: 9, "awari")):
        model.learn(4, callback=RatingCallback("awari"))
    logged = EventAccumulator(str(next(tmp_path.iterdir()))).Reload().Tags()["scalars"]
    assert {tag for tag in logged if "elo" in tag} == {"rating/elo_high"}


def test_a_model_trained_further_cannot_resume_its_old_results(tmp_path):
    model, store = trained(), tmp_path / "run.db"
    assert evaluate(model, "awari", "easy", games=4, store=store).results[0].illegal_moves == 0
    with pytest.raises(ValueError, match="weights or code of MaskablePPO have changed"):
        evaluate(model.learn(64), "awari", "easy", games=4, store=store)
