"""Offline RL with d3rlpy, on a data set from `oware dataset`. It needs d3rlpy and minari[hdf5].

python scripts/examples/offline_d3rlpy.py oware/expert-v0 [STEPS]

d3rlpy's own `get_minari` needs a step limit, and misaligns actions after the first episode.
"""

import sys
from typing import Any

import d3rlpy
import minari
import numpy as np


def boards_of(episode: Any) -> Any:
    seen = episode.observations
    return seen["observation"] if isinstance(seen, dict) else seen


def replay_buffer(dataset: Any) -> Any:
    """d3rlpy wants an action beside each observation, and Minari stores one more observation."""
    episodes = []
    for episode in dataset:
        boards, actions, rewards = boards_of(episode), episode.actions, episode.rewards
        terminated = bool(episode.terminations[-1])
        if terminated:
            boards = boards[:-1]
        else:  # The last observation is a target, and this padding is never sampled.
            actions, rewards = np.append(actions, 0), np.append(rewards, 0)
        boards = boards.reshape(len(boards), -1)
        rewards = rewards.astype(np.float32)
        episodes.append(
            d3rlpy.dataset.Episode(boards, actions[:, None], rewards[:, None], terminated)
        )
    return d3rlpy.dataset.ReplayBuffer(
        d3rlpy.dataset.InfiniteBuffer(),
        episodes=episodes,
        action_space=d3rlpy.ActionSpace.DISCRETE,
        action_size=int(dataset.action_space.n),
    )


def main(dataset_id: str, steps: int) -> None:
    dataset = minari.load_dataset(dataset_id)
    buffer = replay_buffer(dataset)
    d3rlpy.seed(0)
    learner = d3rlpy.algos.DiscreteCQLConfig(learning_rate=1e-3, batch_size=128).create()
    learner.fit(buffer, steps, steps, logger_adapter=d3rlpy.logging.NoopAdapterFactory())

    # d3rlpy knows no masks, so choose among the legal moves here.
    agreed = 0
    for episode in dataset:
        boards = boards_of(episode)[:-1].reshape(len(episode), -1)
        masks = episode.infos["action_mask"][:-1]
        actions = range(masks.shape[1])
        values = [learner.predict_value(boards, np.full(len(boards), a)) for a in actions]
        chosen = np.where(masks, np.stack(values, 1), -np.inf).argmax(1)
        agreed += (chosen == episode.actions).sum()
    print(f"{buffer.transition_count} transitions, agreement {agreed / dataset.total_steps:.2f}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 10_000)
