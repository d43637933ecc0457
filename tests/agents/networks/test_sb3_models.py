import random

import gymnasium
import numpy as np
import pytest
import torch
from reference import random_states
from sb3_contrib import QRDQN, MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from oware_agents import make_agent
from oware_agents.arena import evaluate
from oware_env import Oware

STATES = random_states(Oware(), 300)


class Squaring(BaseFeaturesExtractor):
    """Its modules look like a plain stack, and its `forward` is not one."""

    def __init__(self, observation_space):
        super().__init__(observation_space, 8)
        self.linear, self.tanh = torch.nn.Linear(observation_space.shape[0], 8), torch.nn.Tanh()

    def forward(self, observations):
        return self.tanh(self.linear(observations)) ** 2


def saved(folder, algorithm, encoding="onehot", **policy):
    env = gymnasium.make("oware_env/Oware-v0", opponent="random", encoding=encoding)
    options = {"buffer_size": 10} if algorithm in (DQN, QRDQN) else {}
    model = algorithm("MlpPolicy", env, policy_kwargs=policy, seed=0, device="cpu", **options)
    model.save(folder / "mine.zip")
    return model, folder / "mine.zip"


def torch_move(model, state):
    encoding = "counts" if model.observation_space.shape == (16,) else "onehot"
    seen = torch.from_numpy(state.game.observe(state, encoding))[None]
    with torch.no_grad():
        if isinstance(model, DQN):
            scores = model.q_net(seen)[0]
        else:
            scores = model.policy.get_distribution(seen).distribution.logits[0]
    return max(state.game.legal_moves(state), key=scores.tolist().__getitem__)


@pytest.mark.parametrize(
    ("algorithm", "encoding", "policy"),
    [
        (MaskablePPO, "onehot", {}),
        (MaskablePPO, "counts", {"net_arch": [100, 30], "activation_fn": torch.nn.ReLU}),
        (PPO, "onehot", {"net_arch": {"pi": [], "vf": [8]}}),
        (A2C, "onehot", {}),
        (DQN, "counts", {}),
    ],
)
def test_a_compiled_model_chooses_as_it_does_in_torch(tmp_path, algorithm, encoding, policy):
    model, path = saved(tmp_path, algorithm, encoding, **policy)
    agent = make_agent(f"ppo:{path}", "oware")
    assert agent.compiled
    assert agent.act_batch(STATES).tolist() == [torch_move(model, state) for state in STATES]


@pytest.mark.parametrize(
    "policy", [{"activation_fn": torch.nn.GELU}, {"features_extractor_class": Squaring}]
)
def test_a_model_that_cannot_be_exported_plays_through_torch(tmp_path, oware, policy):
    model, path = saved(tmp_path, MaskablePPO, **policy)
    agent = make_agent(f"ppo:{path}", "oware")
    assert agent.act_batch(STATES).tolist() == [torch_move(model, state) for state in STATES]
    result = oware("export", path, "--game", "oware")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert not path.with_suffix(".safetensors").exists()


def test_other_algorithms_play_through_torch(tmp_path):
    model, path = saved(tmp_path, QRDQN, "counts", n_quantiles=3)
    start = Oware().initial_state()
    expected, _ = model.predict(start.game.observe(start, "counts"), None, None, True)
    assert make_agent(f"ppo:{path}", "oware").act(start) == expected


def test_loading_leaves_the_global_generators_alone(tmp_path):
    saved(tmp_path, MaskablePPO)

    def states():
        return random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()

    random.random(), np.random.random(), torch.rand(1)
    before = states()
    make_agent(f"ppo:{tmp_path / 'mine'}", "oware")
    np.testing.assert_equal(states(), before)


def test_a_model_of_another_environment_is_refused(tmp_path):
    PPO("MlpPolicy", "CartPole-v1", device="cpu").save(tmp_path / "pole.zip")
    with pytest.raises(ValueError, match=r"maps \(4,\) to Discrete\(2\)"):
        make_agent(f"ppo:{tmp_path / 'pole.zip'}", "oware")


def test_a_damaged_model_is_refused(tmp_path):
    _, path = saved(tmp_path, MaskablePPO)
    whole = path.read_bytes()
    half = len(whole) // 2
    for damaged in b"", whole[:half], whole[:half] + bytes(100) + whole[half + 100 :]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"mine\.zip is damaged"):
            make_agent(f"ppo:{path}", "oware")


def test_exporting_a_bare_model_needs_its_game(tmp_path, oware):
    _, path = saved(tmp_path, PPO)
    assert "name it with --game" in oware("export", path).err
    assert "trained for oware, not for awari" in oware("export", path, "--game", "awari").err
    assert oware("export", path, "--game", "oware").status == 0
    assert make_agent(f"ppo:{path.with_suffix('.safetensors')}", "oware").game.name == "oware"


def test_a_model_that_fails_on_a_batch_is_reported_with_the_position(monkeypatch):
    model = MaskablePPO("MlpPolicy", gymnasium.make("oware_env/Oware-v0"), device="cpu")

    def predict(observations, deterministic, action_masks):
        if (action_masks.sum(1) == 1).any():
            raise ZeroDivisionError
        return action_masks.argmax(1), None

    monkeypatch.setattr(model, "predict", predict)
    with pytest.raises(ZeroDivisionError) as raised:
        evaluate(model, "oware", "random", games=20, seed=0)
    position = Oware().position(raised.value.__notes__[0].split()[-1])
    assert len(Oware().legal_moves(position)) == 1
