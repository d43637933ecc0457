import numpy as np
import pytest
import torch

from oware_env import Batch, advantages, make_agent


def rollout(game, moves, **options):
    batch, agent = Batch(game, 6, capture_reward=0.1, **options), make_agent("random", game, seed=0)
    steps = [batch.reset(seed=0)]
    steps += [batch.step(agent.act_batch(batch)) for _ in range(moves)]
    return steps, np.random.default_rng(0).normal(size=(moves + 1, 6))


def by_a_plain_loop(steps, values, game, start, gamma, gae_lambda):
    """The sum of discounted errors from one move on, all from the side of that move's player."""
    player, total, weight = steps[start].turns[game], 0.0, 1.0

    def value(step):
        return values[step, game] if steps[step].turns[game] == player else -values[step, game]

    for move in range(start, len(steps) - 1):
        after = steps[move + 1]
        if after.truncated[game] and not after.terminated[game]:
            break
        later = 0 if after.terminated[game] else value(move + 1)
        total += weight * (after.rewards[game, player] + gamma * later - value(move))
        if after.terminated[game]:
            break
        weight *= gamma * gae_lambda
    return total


@pytest.mark.parametrize("options", [{}, {"max_episode_steps": 25}])
@pytest.mark.parametrize(("gamma", "gae_lambda"), [(0.9, 0.7), (1, 1), (0.99, 0)])
def test_advantages_are_those_of_a_plain_loop(game, options, gamma, gae_lambda):
    steps, values = rollout(game, 140, **options)
    assert any((step.terminated | step.truncated).any() for step in steps)
    expected = [
        [by_a_plain_loop(steps, values, row, move, gamma, gae_lambda) for row in range(6)]
        for move in range(140)
    ]
    found = advantages(steps, values, gamma=gamma, gae_lambda=gae_lambda)
    assert found == pytest.approx(np.array(expected), abs=1e-5)


def test_the_next_value_counts_for_the_mover_after_an_extra_move_and_otherwise_against():
    batch = Batch("kalah", 2)
    steps = [batch.reset(seed=0), batch.step([2, 0])]
    assert steps[1].turns.tolist() == [0, 1]
    values = [torch.zeros(2, requires_grad=True), torch.ones(2)]
    assert advantages(steps, values, gamma=0.5).tolist() == [[0.5, -0.5]]


def test_values_without_the_last_steps_are_refused():
    steps, values = rollout("awari", 3)
    with pytest.raises(ValueError, match=r"shape \(4, 6\), the last step's too, not \(3, 6\)"):
        advantages(steps, values[:-1])
