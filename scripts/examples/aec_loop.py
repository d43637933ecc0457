"""The PettingZoo loop: `ruthless` against a player who picks any legal pit."""

from oware_agents import make_agent
from oware_env import oware_v0

env = oware_v0.env(render_mode="ansi")
env.reset(seed=0)
env.action_space("player_1").seed(0)
ruthless = make_agent("ruthless", env.game, seed=0)

for agent in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    if terminated or truncated:
        print(f"{agent} gets {reward:+.0f}")
        env.step(None)
    elif agent == "player_0":
        env.step(ruthless.act(env.position))
    else:
        env.step(env.action_space(agent).sample(observation["action_mask"]))

print(env.render())
