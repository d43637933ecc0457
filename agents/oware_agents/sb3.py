"""Stable-Baselines3 callbacks for self-play and for rating. They need the [train] extra."""

from oware_agents._league import League, mean_scores
from oware_agents.arena.sb3 import BaseCallback, RatingCallback
from oware_env._support.checks import InputTypeError, shown, whole_number

__all__ = ["RatingCallback", "SelfPlayCallback"]


class SelfPlayCallback(BaseCallback):
    """Adds a snapshot of the model to a league at intervals.

    It logs the model's recent score against each fixed opponent as `league/NAME`, and its mean
    against the snapshots as `league/snapshots`. Snapshots sample their moves, except those of a
    Q-learner such as DQN, which are greedy.

    Args:
        league: The `opponent` of the environments that the model trains on.
        every: The steps between snapshots, counting all the environments together.
        verbose: If not 0, the league's table is printed before each snapshot.

    Raises:
        ValueError: When training starts, if the environments do not play this league.
    """

    def __init__(self, league: League, every: int = 100_000, verbose: int = 0) -> None:
        super().__init__(verbose)
        if not isinstance(league, League):
            raise InputTypeError(f"SelfPlayCallback needs a League, not {shown(league)}")
        self.league, self._every = league, whole_number("every", every, 1)
        self._steps_seen = self._earlier_steps = 0

    def _on_training_start(self) -> None:
        envs = self.training_env
        if not (envs.has_attr("league") and any(x is self.league for x in envs.get_attr("league"))):
            raise ValueError(
                "the model's environments do not play this league, so they would never meet its "
                "snapshots: make them with opponent=league"
            )
        # By default each call of `learn` counts its steps from 0.
        self._earlier_steps = max(self._steps_seen - self.model.num_timesteps, 0)
        self._steps_seen = self._earlier_steps + self.model.num_timesteps

    def _on_rollout_start(self) -> None:
        # The weights change only between rollouts.
        steps = self._earlier_steps + self.model.num_timesteps
        for name, score in mean_scores(self.league).items():
            self.logger.record(f"league/{name}", score)
        if steps // self._every > self._steps_seen // self._every:
            if self.verbose:
                print(f"After {steps:,} steps:\n{self.league}")
            # Action values are no logits: sampling by them would be nearly random play.
            is_q_learner = hasattr(self.model, "exploration_rate")
            self.league.add(self.model, temperature=0 if is_q_learner else 1)
        self._steps_seen = steps

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self._on_rollout_start()  # So that short calls of `learn` in a loop miss no snapshot.
