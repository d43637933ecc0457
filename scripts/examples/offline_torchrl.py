"""Behaviour cloning with TorchRL, on a data set from `oware dataset --mask-in-observation`.

python scripts/examples/offline_torchrl.py oware/expert-v0 [STEPS]
"""

import sys
from typing import Any

import minari
import torch
from tensordict import TensorDict
from torchrl.data import LazyTensorStorage, TensorDictReplayBuffer
from torchrl.modules import MLP, MaskedCategorical


def replay_buffer(dataset: Any) -> Any:
    """In TorchRL's usual layout. Its own Minari reader has no spec for the mask's int8."""
    buffer = TensorDictReplayBuffer(storage=LazyTensorStorage(dataset.total_steps), batch_size=128)
    for episode in dataset:
        seen = TensorDict(episode.observations, [len(episode) + 1])
        seen["action_mask"] = seen["action_mask"].bool()
        steps, after = seen[:-1], seen[1:]
        after["reward"] = torch.tensor(episode.rewards, dtype=torch.float32)[:, None]
        after["terminated"] = torch.tensor(episode.terminations)[:, None]
        after["truncated"] = torch.tensor(episode.truncations)[:, None]
        after["done"] = after["terminated"] | after["truncated"]
        buffer.extend(steps.update({"action": torch.tensor(episode.actions), "next": after}))
    return buffer


def main(dataset_id: str, steps: int) -> None:
    dataset = minari.load_dataset(dataset_id)
    buffer = replay_buffer(dataset)
    torch.manual_seed(0)
    inputs = buffer[0]["observation"].numel()
    network = MLP(inputs, int(dataset.action_space.n), num_cells=[256, 256])
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)

    def policy(batch: Any) -> Any:
        logits = network(batch["observation"].flatten(1))
        return MaskedCategorical(logits=logits, mask=batch["action_mask"])

    for _ in range(steps):
        batch = buffer.sample()
        optimizer.zero_grad()
        (-policy(batch).log_prob(batch["action"]).mean()).backward()
        optimizer.step()
    agreement = (policy(buffer[:]).mode == buffer[:]["action"]).float().mean()
    print(f"{len(buffer)} transitions, agreement {agreement:.2f}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 10_000)
