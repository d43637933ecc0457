import numpy as np
import pytest
import reference
from reference import VARIANTS, plain

from oware_agents import make_agent
from oware_env import Batch


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_the_batch_equals_single_games(variant):
    batch = Batch(variant, 16, capture_reward=0.5, end_on_repetition=False)
    agent = make_agent("random", variant, seed=0)
    batch.reset(seed=0)
    states = [start := plain(variant.initial_state())] * 16
    for _ in range(150):
        actions = agent.act_batch(batch)
        step = batch.step(actions)
        for index, before in enumerate(states):
            after = reference.play(variant, before, int(actions[index]))
            lead, was = np.subtract(*after.stores), np.subtract(*before.stores)
            reward = 0.5 * (lead - was) + after.over * np.sign(lead)
            assert step.rewards[index].tolist() == [reward, -reward]
            assert step.terminated[index] == after.over
            states[index] = state = start if after.over else after
            assert step.turns[index] == state.turn
            assert tuple(np.flatnonzero(step.masks[index])) == reference.legal_moves(variant, state)
        assert list(map(plain, batch)) == states


def test_observations_are_the_movers():
    batch = Batch("awari", 2)
    batch.reset()
    step = batch.step([3, 0])
    assert step.turns.tolist() == [0, 1]
    for observation, state in zip(step.observations, batch, strict=True):
        expected = reference.observation(batch.game, plain(state), "onehot", state.turn)
        assert observation.tolist() == pytest.approx(expected)


def test_without_autoreset_a_finished_game_stays_and_earns_nothing():
    batch = Batch("oware", 2, autoreset=False, position="4-4-4-4-4-4-0-8-4-4-4-4-0-0-N")
    batch.reset()
    step = batch.step([0, 1])
    assert step.rewards.tolist() == [[1, -1], [0, 0]]
    assert step.illegal_move.tolist() == step.terminated.tolist() == [True, False]
    forfeited, step = batch.positions[0], batch.step([1, 1])
    assert batch.positions[0] == forfeited
    assert not any(map(np.any, (step.rewards, step.terminated, step.masks[0])))


def test_an_agent_can_play_every_game_of_a_batch_to_its_end(game):
    batch, agent = Batch(game, 30, autoreset=False), make_agent("random", game, seed=0)
    step = batch.reset(seed=0)
    while step.masks.any():
        step = batch.step(agent.act_batch(batch))
    assert all(state.over for state in batch)


def test_an_agent_for_another_game_is_refused():
    batch = Batch("oware", 2)
    batch.reset()
    with pytest.raises(ValueError, match="plays oware, but the agent plays kalah"):
        make_agent("easy", "kalah").act_batch(batch)


def test_truncated_is_there_however_a_step_is_read():
    batch = Batch("kalah", 2, max_episode_steps=1)
    batch.reset(seed=0)
    step = batch.step([0, 1])
    *_, terminated, _illegal, truncated = step
    assert terminated.tolist() == [False, False]
    assert truncated.tolist() == step._asdict()["truncated"].tolist() == [True, True]
