"""PPO's settings."""

from dataclasses import dataclass

from oware_agents.training._settings import Settings, setting
from oware_env import make_game
from oware_env._support.checks import one_of
from oware_env.kernels.observe import ENCODINGS, layout_of


@dataclass(frozen=True)
class PpoSettings(Settings):
    steps: int = setting(6_000_000, "How long to train, in the learner's moves.", low=1)

    opponents: tuple[str, ...] = setting(
        ("minimax:2", "minimax:3", "minimax:4"), "Opponents, one drawn for each game."
    )
    curriculum: bool = setting(False, "Meet the opponents in order, each once the last is passed.")
    pass_score: float = setting(0.6, "The score at which the curriculum moves on.", high=1)
    self_play: float = setting(0.0, "The share of games against earlier snapshots.", high=1)
    pool_size: int = setting(8, "How many of the latest snapshots are kept.", low=1)
    snapshot_steps: int = setting(500_000, "Steps between snapshots.", low=1)

    encoding: str = setting("onehot", "The observation: onehot, counts or planes.")
    capture_reward: float = setting(0.2, "Reward for each seed gained in the store difference.")
    opening_moves: int = setting(4, "Random moves at the start of each game.", high=100)

    hidden: tuple[int, ...] = setting((128, 128), "Widths of the ReLU layers.", low=1, high=2**14)
    start_from: str = setting("", "A PPO run whose policy and value are trained further.")
    n_envs: int = setting(1024, "Games in the batch.", low=1)
    n_steps: int = setting(16, "Moves in each game between updates.", low=2)
    batch_size: int = setting(1024, "Moves in a minibatch.", low=2)
    n_epochs: int = setting(2, "Passes over each rollout.", low=1)
    learning_rate: float = setting(4e-3, "Adam's rate at the start. It falls linearly to zero.")
    gamma: float = setting(0.98, "The discount.", high=1)
    gae_lambda: float = setting(0.6, "GAE's lambda.", high=1)
    clip_range: float = setting(0.2, "PPO's clipping range.")
    ent_coef: float = setting(0.02, "The weight of the entropy bonus.")
    vf_coef: float = setting(1.5, "The weight of the value loss.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "opponents", "hidden":
            if not getattr(self, name):
                raise ValueError(f"{name} must list at least one value")

    def memory_needs(self) -> dict[str, int]:
        inputs = layout_of(
            one_of("encoding", self.encoding, ENCODINGS), make_game(self.game).pits
        ).size
        moves = self.n_envs * self.n_steps
        needs = self._network_needs(inputs, self.hidden, min(self.batch_size, moves))
        snapshots = min(self.pool_size, self.steps // self.snapshot_steps) if self.self_play else 0
        return needs | {
            "n_envs or n_steps": moves * (4 * inputs + 64) + self.n_envs * (8 * inputs + 400),
            "pool_size": snapshots * needs["hidden"] * 2 // 5,
        }
