import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from oware_agents import make_agent
from oware_env.sb3 import make_vec_env


def test_a_normalised_mask_is_cut_to_integers_as_the_frame_stack_cut_it():
    games = make_vec_env(
        "oware", 8, 0, encoding="counts", mask_in_observation=True, on_illegal="random"
    )
    env = VecFrameStack(normaliser := VecNormalize(games), 2)
    model = PPO("MultiInputPolicy", env, n_steps=16, n_epochs=1, seed=0, device="cpu").learn(128)
    normaliser.training, agent, seen = False, make_agent(model, "oware"), env.reset()
    for _ in range(40):
        actions = model.predict(seen, deterministic=True)[0]
        legal = games.action_masks()[np.arange(8), actions]
        assert (agent.act_batch(games._batch) == actions)[legal].all()
        seen = env.step(actions)[0]
