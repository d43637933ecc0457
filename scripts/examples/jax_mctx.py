"""A small AlphaZero for Kalah with mctx's Gumbel search. It needs mctx and optax.

python scripts/examples/jax_mctx.py [ROUNDS]
"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import optax

from oware_agents import Policy, arena
from oware_env.jax import make

GAMES, MOVES, SIMULATIONS, MINIBATCHES, WIDTH = 128, 16, 12, 8, 128

env = make("kalah")
optimizer = optax.adam(3e-3)


def forward(network: Any, observation: Any) -> tuple[Any, Any]:
    """Logits, and the value for the player to move."""
    outputs = jax.nn.relu(observation @ network[0]) @ network[1]
    return outputs[:, :-1], jnp.tanh(outputs[:, -1])


def judge(network: Any, state: Any) -> tuple[Any, Any]:
    logits, value = forward(network, state.observation)
    return jnp.where(state.legal_action_mask, logits, -1e9), value


def expand(network: Any, _key: Any, action: Any, state: Any) -> tuple[Any, Any]:
    after = jax.vmap(env.step)(state, action)
    # A value changes sign only where the turn passes, which it does not after an extra move.
    sign = jnp.where(after.current_player == state.current_player, 1.0, -1.0)
    logits, value = judge(network, after)
    found = {"reward": after.reward, "discount": sign * ~after.terminated}
    return mctx.RecurrentFnOutput(prior_logits=logits, value=value, **found), after


def search(network: Any, key: Any, state: Any, simulations: int = SIMULATIONS) -> Any:
    logits, value = judge(network, state)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
    return mctx.gumbel_muzero_policy(
        network, key, root, expand, simulations, invalid_actions=~state.legal_action_mask
    )


def loss(network: Any, observation: Any, mask: Any, policy: Any, result: Any) -> Any:
    logits, value = forward(network, observation)
    surprise = optax.softmax_cross_entropy(jnp.where(mask, logits, -1e4), policy)
    return (surprise + (value - result) ** 2).mean()


@jax.jit
def play_and_learn(learner: Any, state: Any, key: Any) -> tuple[Any, Any]:
    def move(state: Any, key: Any) -> tuple[Any, Any]:
        found = search(learner[0], key, state)
        step, after = expand(learner[0], key, found.action, state)
        seen = state.observation, state.legal_action_mask, found.action_weights
        again = jax.vmap(lambda s: jax.lax.cond(s.terminated, env.init, lambda _: s, key))(after)
        return again, (seen, (step.reward, step.discount, step.value))

    def look_back(later: Any, step: Any) -> tuple[Any, Any]:
        reward, discount, next_value = step
        return (result := reward + discount * (0.8 * later + 0.2 * next_value)), result

    def learn(learner: Any, batch: Any) -> tuple[Any, None]:
        updates, moments = optimizer.update(jax.grad(loss)(learner[0], *batch), learner[1])
        return (optax.apply_updates(learner[0], updates), moments), None

    state, (seen, steps) = jax.lax.scan(move, state, jax.random.split(key, MOVES))
    _, results = jax.lax.scan(look_back, steps[2][-1], steps, reverse=True)
    order = jax.random.permutation(key, GAMES * MOVES).reshape(MINIBATCHES, -1)
    batches = jax.tree.map(lambda part: jnp.concatenate(part)[order], (*seen, results))
    return jax.lax.scan(learn, learner, batches)[0], state


def main(rounds: int = 150) -> None:
    first, second, key = jax.random.split(jax.random.key(0), 3)
    network = [
        0.2 * jax.random.normal(first, (*env.observation_shape, WIDTH)),
        0.01 * jax.random.normal(second, (WIDTH, env.num_actions + 1)),
    ]
    learner = network, optimizer.init(network)
    state = jax.vmap(env.init)(jax.random.split(key, GAMES))
    for each in jax.random.split(key, rounds):
        learner, state = play_and_learn(learner, state, each)
    policy = Policy(jax.jit(lambda seen: forward(learner[0], seen)[0]), env.game, name="mctx")
    print(arena.evaluate(policy, env.game, "random,minimax:2"))
    print(arena.rate(policy, env.game).summary)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
