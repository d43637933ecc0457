"""MaskablePPO by environment ID, in subprocesses: python maskable_ppo.py [STEPS]

`oware_env.sb3.make_vec_env(ENV_ID, 256)` is a far faster stand-in for the subprocesses.
"""

import sys

from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from oware_agents.arena import evaluate

ENV_ID = "oware_env:oware_env/Oware-Easy-v0"  # The prefix has each subprocess import the package.

if __name__ == "__main__":
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    env = make_vec_env(ENV_ID, n_envs=2, seed=0, vec_env_cls=SubprocVecEnv)
    model = MaskablePPO("MlpPolicy", env, n_steps=512, batch_size=256, seed=0).learn(steps)
    env.close()
    print(evaluate(model, "oware", ["random", "easy"]))
