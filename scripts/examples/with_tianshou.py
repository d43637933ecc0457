"""Masked DQN in Tianshou, against its random player: python with_tianshou.py [ROUNDS]"""

import sys

from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

from oware_env import oware_v0


def make_env() -> PettingZooEnv:
    return PettingZooEnv(oware_v0.env(on_illegal="raise", capture_reward=0.1))


env = make_env()
net = Net(state_shape=(208,), action_shape=6, hidden_sizes=[128])
policy = DiscreteQLearningPolicy(model=net, action_space=env.action_space, eps_training=0.2)
learner = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), target_update_freq=100)
rival = MARLRandomDiscreteMaskedOffPolicyAlgorithm(env.action_space)
both = MultiAgentOffPolicyAlgorithm(algorithms=[learner, rival], env=env)

buffer = VectorReplayBuffer(20_000, 8)
collector = Collector(both, DummyVectorEnv([make_env] * 8), buffer, exploration_noise=True)
collector.reset()
for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 100):
    with policy_within_training_step(both.policy):
        collector.collect(n_step=400)
        losses = both.update(buffer, sample_size=256).get_loss_stats_dict()
    print(f"{collector.collect_step} steps, loss {losses['player_0/loss']:.3f}")
