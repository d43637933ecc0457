"""PPO with the rollout and the update in one compiled function. It needs optax.

python scripts/examples/jax_ppo.py [STEPS]
"""

import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import optax

from oware_agents import Policy, arena
from oware_env.jax import make

GAMES, MOVES, MINIBATCHES, EPOCHS, WIDTH = 1024, 16, 16, 2, 128
GAMMA, LAMBDA, CLIP, ENTROPY, VALUE = 0.98, 0.6, 0.2, 0.02, 1.5

opponents = ["minimax:2", "minimax:3", "minimax:4"]
env = make("oware", opponent=opponents, capture_reward=0.2, opening_moves=4, auto_reset=True)


def new_network(key: Any) -> Any:
    sizes = [*env.observation_shape, WIDTH, WIDTH, env.num_actions + 1]
    layers = zip(jax.random.split(key, 3), sizes, sizes[1:], (2**0.5, 2**0.5, 0.01), strict=False)
    return [
        (jax.nn.initializers.orthogonal(gain)(k, (m, n)), jnp.zeros(n)) for k, m, n, gain in layers
    ]


def forward(network: Any, units: Any) -> tuple[Any, Any]:
    for weight, bias in network[:-1]:
        units = jax.nn.relu(units @ weight + bias)
    outputs = units @ network[-1][0] + network[-1][1]
    return outputs[:, :-1], outputs[:, -1]


def judge(network: Any, observation: Any, mask: Any) -> tuple[Any, Any]:
    logits, value = forward(network, observation)
    return jax.nn.log_softmax(jnp.where(mask, logits, -1e4)), value


def rollout(network: Any, state: Any, key: Any) -> tuple[Any, Any]:
    def move(state: Any, key: Any) -> tuple[Any, Any]:
        log_probs, value = judge(network, state.observation, state.legal_action_mask)
        action = jax.random.categorical(key, log_probs)
        after = jax.vmap(env.step)(state, action)
        seen = (
            state.observation,
            state.legal_action_mask,
            action,
            log_probs[jnp.arange(GAMES), action],
        )
        return after, (seen, value, after.reward, GAMMA * ~after.terminated)

    def look_back(later: Any, step: Any) -> tuple[Any, Any]:
        (advantage, next_value), (value, reward, discount) = later, step
        advantage = reward + discount * (next_value + LAMBDA * advantage) - value
        return (advantage, value), advantage

    state, (seen, *steps) = jax.lax.scan(move, state, jax.random.split(key, MOVES))
    last = jnp.zeros(GAMES), forward(network, state.observation)[1]
    _, advantages = jax.lax.scan(look_back, last, steps, reverse=True)
    return state, jax.tree.map(jnp.concatenate, (*seen, advantages, advantages + steps[0]))


def loss(network: Any, batch: Any) -> Any:
    observation, mask, action, old_log_prob, advantage, target = batch
    log_probs, value = judge(network, observation, mask)
    ratio = jnp.exp(log_probs[jnp.arange(len(action)), action] - old_log_prob)
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    gain = jnp.minimum(ratio * advantage, ratio.clip(1 - CLIP, 1 + CLIP) * advantage)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(1)
    return (VALUE * (value - target) ** 2 - gain - ENTROPY * entropy).mean()


def train(key: Any, rounds: int) -> Any:
    rate = optax.linear_schedule(4e-3, 0, rounds * EPOCHS * MINIBATCHES)
    optimizer = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(rate, eps=1e-5))

    def play_and_learn(carried: Any, keys: Any) -> tuple[Any, None]:
        def learn(learner: Any, rows: Any) -> tuple[Any, None]:
            gradient = jax.grad(loss)(learner[0], jax.tree.map(lambda part: part[rows], batch))
            updates, moments = optimizer.update(gradient, learner[1])
            return (optax.apply_updates(learner[0], updates), moments), None

        state, batch = rollout(carried[0][0], carried[1], keys[0])
        orders = jax.vmap(jax.random.permutation, (0, None))(keys[1:], GAMES * MOVES)
        learner, _ = jax.lax.scan(learn, carried[0], orders.reshape(EPOCHS * MINIBATCHES, -1))
        return (learner, state), None

    for_network, for_games, for_rounds = jax.random.split(key, 3)
    network, state = (
        new_network(for_network),
        jax.vmap(env.init)(jax.random.split(for_games, GAMES)),
    )
    keys = jax.random.split(for_rounds, (rounds, 1 + EPOCHS))
    return jax.lax.scan(play_and_learn, ((network, optimizer.init(network)), state), keys)[0][0][0]


if __name__ == "__main__":
    steps, began = int(sys.argv[1]) if len(sys.argv) > 1 else 4_000_000, time.perf_counter()
    trained = jax.jit(train, static_argnums=1)(jax.random.key(0), steps // (GAMES * MOVES))
    jax.block_until_ready(trained)
    print(f"{steps:,} steps in {time.perf_counter() - began:.0f} s, compiling included")
    policy = Policy(jax.jit(lambda seen: forward(trained, seen)[0]), env.game, name="jax ppo")
    print(arena.evaluate(policy, env.game, "random,minimax:4", games=1000))
    print(arena.rate(policy, env.game).summary)
