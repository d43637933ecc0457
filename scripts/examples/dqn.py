"""DQN has no masks. With on_illegal="random" a wrong move costs it a turn, and not the game."""

import sys

from stable_baselines3 import DQN

from oware_agents.arena import evaluate
from oware_env.sb3 import make_vec_env

steps = int(sys.argv[1]) if sys.argv[1:] else 400_000
options = {"on_illegal": "random", "capture_reward": 0.2, "opening_moves": 4}
env = make_vec_env("oware_env/Oware-Easy-v0", n_envs=64, seed=0, env_kwargs=options)
model = DQN(
    "MlpPolicy",
    env,
    learning_rate=1e-3,
    buffer_size=100_000,
    batch_size=256,
    gamma=0.9,
    train_freq=2,
    target_update_interval=10_000,
    policy_kwargs={"net_arch": [128, 128]},
    seed=0,
    device="cpu",
)
model.learn(steps)
print(evaluate(model, "oware", "easy", games=1000, seed=1))
