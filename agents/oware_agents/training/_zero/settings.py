"""The settings of `oware train --algo zero`."""

from dataclasses import dataclass

from oware_agents._networks.forward import SLOTS_SIZE
from oware_agents.training._settings import Settings, setting
from oware_agents.training._zero.selfplay import SAMPLE


@dataclass(frozen=True)
class ZeroSettings(Settings):
    steps: int = setting(5_000_000, "How long to train, in moves of self-play.", low=1)
    device: str = setting(
        "auto", "Where torch trains: cpu, cuda, or auto for a GPU if there is one."
    )
    curve_opponents: tuple[str, ...] = setting(
        ("minimax:2", "minimax:4", "minimax:6", "minimax:8"), "The learning curve's opponents."
    )
    hidden: tuple[int, ...] = setting(
        (256, 128, 64), "Widths of the ReLU layers. Multiples of 64 play fastest.", low=1, high=4096
    )
    start_from: str = setting("", "A zero run or weights file whose network is trained further.")
    simulations: int = setting(24, "Simulations for each move of self-play.", low=1, high=100_000)
    n_envs: int = setting(128, "Games in the batch.", low=1, high=100_000)
    n_steps: int = setting(64, "Moves in each game between updates.", low=1, high=10_000)
    opening_moves: int = setting(10, "A game opens with up to this many random moves.", high=1000)
    random_moves: float = setting(0.03, "The share of later moves made at random.", high=1)
    td_lambda: float = setting(
        0.85, "Value targets: 0 is the search's value, and 1 the game's result.", high=1
    )
    window: int = setting(1_000_000, "How many recent moves are learned from.", low=1, high=10**9)
    reuse: float = setting(3.0, "How often each move is learned from.", low=0.01, high=1000)
    batch_size: int = setting(1024, "Moves in each update.", low=1, high=1_000_000)
    learning_rate: float = setting(3e-3, "AdamW's rate, which falls to zero over the run.", high=1)
    weight_decay: float = setting(0.02, "AdamW's weight decay.", high=1)
    value_weight: float = setting(3.0, "The value's loss, beside the policy's.", high=1000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.hidden:
            raise ValueError("hidden must hold at least one width, as in 256,128,64")
        if self.window < self.n_envs * self.n_steps:
            raise ValueError(
                f"window must hold a round of n_envs times n_steps, {self.n_envs * self.n_steps}, "
                f"not {self.window}"
            )

    def memory_needs(self) -> dict[str, int]:
        return self._network_needs(SLOTS_SIZE, self.hidden, self.batch_size) | {
            "window": min(self.window, self.steps) * SAMPLE.itemsize,  # The rest is never touched.
            "n_envs or n_steps": self.n_envs * self.n_steps * (SAMPLE.itemsize + 16),
        }
