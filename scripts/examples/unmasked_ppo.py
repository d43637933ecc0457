"""Plain PPO, which knows nothing of masks: python unmasked_ppo.py [STEPS]

An illegal move forfeits the game, so the policy has to learn the rules as well. The arena masks
its moves, and the Unmasked column says how often that was needed.
"""

import sys

from stable_baselines3 import PPO

from oware_agents.arena import evaluate
from oware_env.sb3 import make_vec_env

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
env = make_vec_env("oware_env/Kalah-Random-v0", n_envs=256, seed=0)
model = PPO("MlpPolicy", env, n_steps=16, batch_size=512, n_epochs=2, learning_rate=3e-3, seed=0)
model.learn(steps)
print(evaluate(model, "kalah", ["random"]))
