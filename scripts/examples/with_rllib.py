"""Multi-agent masked PPO in RLlib, on several workers: python with_rllib.py [ITERATIONS]

To go past one machine, give `ray.init` a cluster's address and raise `num_env_runners`.
"""

import sys
from typing import Any

import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env
from torch import nn

from oware_env import awari_v0


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """RLlib's own masking example wants the key "observations"; PettingZoo's is "observation"."""

    def setup(self) -> None:
        self.net = nn.Sequential(nn.Linear(208, 128), nn.ReLU(), nn.Linear(128, 6 + 1))

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Any]:
        logits = self.net(batch["obs"]["observation"])[:, :6]
        return {"action_dist_inputs": logits.masked_fill(batch["obs"]["action_mask"] == 0, -1e8)}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Any:
        return self.net(batch["obs"]["observation"])[:, 6]


if __name__ == "__main__":
    ray.init(address="local", num_cpus=3, include_dashboard=False)
    register_env("awari", lambda _config: PettingZooEnv(awari_v0.env(on_illegal="raise")))
    algorithm = (
        PPOConfig()
        .environment("awari")
        .env_runners(num_env_runners=2, sample_timeout_s=600)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule))
        .training(train_batch_size_per_learner=1000, minibatch_size=250, num_epochs=2, lr=1e-3)
        .fault_tolerance(restart_failed_env_runners=False)
        .build_algo()
    )
    for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 20):
        result = algorithm.train()
        steps = result["env_runners"]["num_env_steps_sampled_lifetime"]
        print(f"{steps:.0f} steps, loss {result['learners']['shared']['total_loss']:.3f}")
    algorithm.stop()
    ray.shutdown()
