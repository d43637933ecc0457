"""Rating a Stable-Baselines3 policy while it trains. This needs the [train] extra."""

from statistics import fmean
from typing import TYPE_CHECKING

from oware_agents.arena._accuracy import accuracies, accuracy_name
from oware_agents.arena._ladder import Ladder, resolve_ladder
from oware_agents.arena._rate import Rating, rate
from oware_agents.arena._session import pairs_in
from oware_env import Game
from oware_env._support.checks import require, whole_number
from oware_env._support.files import PathLike
from oware_env._support.threads import checked_threads

if TYPE_CHECKING:
    from stable_baselines3.common.callbacks import BaseCallback
else:
    BaseCallback = require("stable_baselines3.common.callbacks", "train").BaseCallback

__all__ = ["RatingCallback"]


class RatingCallback(BaseCallback):
    """Rates a policy before training, at intervals, and at the end, without changing the training.

    It logs `rating/elo`, `elo_low`, `elo_high`, `depth`, `illegal_moves` and `unmasked_illegal`
    through the model's logger, and so to TensorBoard. After a clean sweep there is no `elo`, and
    one end alone is logged. Where the game has solved positions and the policy has no memory, it
    also logs `rating/accuracy`, `accuracy_early`, `accuracy_middle` and `accuracy_late`. Oware's
    are of endgames.

    Args:
        game: A game, or its text such as "awari:seeds=3".
        every: The steps between ratings, counting all the environments together.
        games: An even number of games for each rating.
        seed: Decides the openings, which are the same for each rating.
        ladder: A ladder or its file, in place of the shipped one.
        threads: How many cores to use. The default is all.
        verbose: If not 0, each rating is printed.

    Attributes:
        history: Each (steps, Rating) so far.
    """

    def __init__(
        self,
        game: Game | str,
        *,
        every: int = 100_000,
        games: int = 2000,
        seed: int = 0,
        ladder: Ladder | PathLike | None = None,
        threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(verbose)
        self.history: list[tuple[int, Rating]] = []
        self._ladder = resolve_ladder(game, ladder)
        self._every, self._games = whole_number("every", every, 1), 2 * pairs_in(games)
        self._seed, self._threads = whole_number("seed", seed, 0), checked_threads(threads)
        self._due = 0

    def _on_training_start(self) -> None:
        self._due = 0

    def _on_rollout_start(self) -> None:
        # The weights change only between rollouts.
        if self.model.num_timesteps >= self._due:
            self._rate()

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self._rate()

    def _rate(self) -> None:
        steps, ladder = self.model.num_timesteps, self._ladder
        self._due = (steps // self._every + 1) * self._every
        rating = rate(
            self.model,
            ladder.game,
            games=self._games,
            ladder=ladder,
            seed=self._seed,
            threads=self._threads,
        )
        self.history.append((steps, rating))
        low, high = rating.interval
        illegal = sum(result.illegal_moves for result in rating.results)
        elo = None if None in rating.interval else rating.elo
        figures = {"elo": elo, "elo_low": low, "elo_high": high, "depth": rating.depth}
        shares = [r.unmasked_illegal for r in rating.results if r.unmasked_illegal is not None]
        figures |= {"illegal_moves": illegal, "unmasked_illegal": fmean(shares) if shares else None}
        for name, value in figures.items():
            if value is not None:
                self.logger.record(f"rating/{name}", value)
        exact = accuracies(self.model, ladder.game, seed=self._seed, threads=self._threads)
        for name, value in exact.items():
            self.logger.record(name, value)
        self.logger.dump(steps)
        if self.verbose:
            words = [rating.summary]
            if exact:
                words.append(f"{accuracy_name(ladder.game)} {exact['rating/accuracy']:.3f}")
            print(f"After {steps:,} steps: {', '.join(words)}")
