"""`Policy.save`: the file plays as the torch module does, or nothing is written."""

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from torch import nn

from oware_agents._networks.export import compile_policy
from oware_env import Batch, Policy, make_agent
from oware_env.sb3 import make_vec_env


class Custom(nn.Module):
    """Its layers are not declared in the order in which they run."""

    def __init__(self, forward, inputs=208):
        super().__init__()
        self.actor, self.both = nn.Linear(16, 6), nn.Linear(16, 7)
        self.critic = nn.Sequential(nn.LayerNorm(16), nn.Linear(16, 1))
        self.body, self.run = nn.Linear(inputs, 16), forward

    def forward(self, seen):
        return self.run(self, seen)


def two_heads(net, seen):
    units = torch.relu(net.body(seen.view(len(seen), -1)))
    return net.actor(units), net.critic(units)


def one_head(net, seen):
    outputs = net.both(net.body(seen.flatten(1)).tanh())
    return outputs[:, :6], outputs[:, 6]


def cleanrl_actor(inputs):
    layers = nn.Linear(inputs, 16), nn.Tanh(), nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 6)
    nn.init.orthogonal_(layers[-1].weight, 0.01)
    return nn.Sequential(nn.Flatten(), *layers)


def nested(inputs):
    body = nn.Sequential(nn.Flatten(), nn.Linear(inputs, 16, bias=False), nn.ReLU(inplace=True))
    return nn.Sequential(body, nn.Dropout(0.5), nn.Identity(), nn.Linear(16, 6)).double()


def positions(game="oware"):
    batch = Batch(game, 200, opening_moves=30)
    batch.reset(seed=5)
    return batch.states


def assert_same_logits(one, other):
    view = one.view(positions(one.game))
    gaps = np.asarray(one.scores(view)) - other.scores(view)
    assert np.ptp(gaps, 1).max() < 1e-4


@pytest.mark.parametrize("encoding", ["onehot", "counts", "planes"])
@pytest.mark.parametrize(
    "make", [cleanrl_actor, nested, lambda n: Custom(two_heads, n), lambda n: Custom(one_head, n)]
)
def test_a_saved_mlp_gives_the_modules_logits(tmp_path, make, encoding):
    torch.manual_seed(0)
    module = make(positions().observe(encoding)[0].size)
    policy = Policy(module, "oware", encoding)
    policy.save(tmp_path / "mine.safetensors")
    assert module.training
    assert_same_logits(policy, make_agent(f"ppo:{tmp_path}/mine.safetensors", "oware"))


def mlp(*middle):
    return nn.Sequential(nn.Linear(208, 8), *middle, nn.Linear(8, 6))


def with_nan():
    module = mlp(nn.ReLU())
    nn.init.constant_(module[0].bias, np.nan)
    return module


class Subclass(Policy):
    def scores(self, view):
        return -super().scores(view)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: mlp(nn.GELU()), "runs linear, gelu, linear"),
        (lambda: mlp(nn.ReLU6()), "hardtanh"),  # On small weights it gives what ReLU does.
        (lambda: mlp(nn.LayerNorm(8), nn.ReLU()), "layer_norm"),
        (lambda: mlp(nn.ReLU(), nn.Linear(8, 8), nn.Tanh()), "either ReLU or Tanh"),
        (lambda: Custom(lambda net, seen: two_heads(net, seen / 48)), "runs div"),
        (lambda: Custom(lambda net, seen: net.both(net.body(seen).relu())[:, 1:]), "does more"),
        (lambda: lambda seen: seen[:, :6], "is a function"),
        (lambda: nn.Linear(208, 5), "must give one array of scores"),
        (with_nan, "not finite"),
    ],
)
def test_anything_else_is_refused_with_its_cause_and_the_file_is_kept(tmp_path, make, cause):
    (file := tmp_path / "mine.safetensors").write_text("earlier")
    with pytest.raises(ValueError, match=cause):
        Policy(make(), "oware").save(file)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "earlier")


def test_a_subclass_with_its_own_scores_is_refused(tmp_path):
    with pytest.raises(ValueError, match="scores of its own"):
        Subclass(mlp(nn.ReLU()), "oware").save(tmp_path / "mine.safetensors")


@pytest.mark.parametrize("family", ["ppo", "zero"])
def test_a_compiled_network_is_saved_whole(tmp_path, family):
    shipped = make_agent(family, "kalah")
    shipped.save(tmp_path / "copy.safetensors")
    copy = make_agent(f"{family}:{tmp_path}/copy.safetensors", "kalah")
    assert copy.fingerprint() == shipped.fingerprint()


def test_an_sb3_model_is_saved(tmp_path):
    model = PPO("MlpPolicy", make_vec_env("oware_env/Kalah-Random-v0", 2), seed=0, device="cpu")
    policy = Policy(model, "kalah")
    policy.save(tmp_path / "sb3.safetensors")
    assert_same_logits(policy, make_agent(tmp_path / "sb3.safetensors", "kalah"))


def test_a_compiled_copy_does_not_follow_further_training():
    module = mlp(nn.ReLU())
    network = compile_policy(Policy(module, "oware"))
    nn.init.zeros_(module[0].weight)
    assert network.layers[0].weight.any()
