"""The Gymnasium environment, with the opponent inside."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from oware_env._batch.games import NotStartedError
from oware_env._batch.opponents import (
    DEFAULT_OPPONENT,
    BaseLeague,
    Opponents,
    checked_seat,
    no_move_left,
)
from oware_env._batch.setup import Setup, checked_options
from oware_env._batch.step import START_ATTEMPTS, opponent_from, seat_from
from oware_env._core.game import Game
from oware_env._core.state import State
from oware_env._drawing.modes import RENDER_FPS, RENDER_MODES, Renderer
from oware_env._envs.episode import Episode
from oware_env._envs.specs import GymnasiumForm
from oware_env._support.checks import checked_seed
from oware_env.kernels.bits import MOVES_IN_SET, NO_MOVES
from oware_env.kernels.rng import RandomBits, draw_one, new_streams


class GameEnv(GymnasiumForm, gymnasium.Env[Any, Any]):  # type: ignore[misc]
    """The Gymnasium environment: one learner plays Oware, Awari or Kalah against `opponent`.

    - **Actions:** `Discrete(pits)`, a pit of the learner's own row in sowing order. The legal ones
      are in `info["action_mask"]` and `action_masks`.
    - **Observations:** a float32 array in [0, 1], as the learner sees the board.
    - **Rewards:** +1, 0 or -1 at the end, plus any `capture_reward`. A step covers the learner's
      move and every move of the opponent up to the learner's next turn.
    - **Start:** the game's first position, or the one given. If it is the opponent's turn there,
      the opponent has moved by the time that `reset` returns, and those moves give no reward.
    - **End:** terminated by the rules or by an illegal move. `gymnasium.make` adds any time limit.

    Args:
        game: A game, or its text such as "awari:seeds=3".
        opponent: Anything that `make_agent` takes, a list to draw from for each episode, a mapping
            from opponents to weights, or a `League`.
        seat: The learner is player 0, player 1, or "random" for each episode.
        render_mode: None, "ansi", "human" or "rgb_array".
        **options: The game's rule options, and the keywords below.

    Keyword Args:
        encoding: The observation: "onehot" (the default), "counts" or "planes".
        mask_in_observation: Whether observations are dicts of "observation" and "action_mask".
        capture_reward: The reward for each seed gained on the opponent, in the final sweep too. The
            default is 0.
        on_illegal: For the learner's illegal move: "forfeit" (the default), "raise", or play a
            "random" one in its place.
        position: A state or position text from which every episode starts.
        opening_moves: How many random moves are played from there, from 0 (the default) to 100.
        end_on_repetition: Whether a repeated position ends Oware. By default it does only with no
            quiet limit.
        exact_values: Whether `info["exact_values"]` holds each move's result under perfect play. It
            is NaN for a move that is illegal or cannot be solved, so run Gymnasium's `check_env`
            without it. It is refused under the repetition rule.

    Raises:
        ValueError: If an option or an opponent is unknown, or a value is out of range.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        game: Game | str,
        *,
        opponent: Any = DEFAULT_OPPONENT,
        seat: int | str = "random",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._setup = Setup(game, GameEnv, **options).prepared()
        self._chosen_seat = checked_seat(seat)
        self._renderer = Renderer(render_mode)
        self._opponents = self._next_opponents = Opponents.given(opponent, self._setup)
        self.game = self._setup.game
        self.render_mode = render_mode
        self.action_space = self._setup.action_space()
        self.observation_space: Any = self._setup.space()
        self._episode: Episode | None = None
        self._rng = new_streams(None, 1)
        self._seat = self._opponent = self._entry = 0
        self._compiled_move: RandomBits | None = None
        watched = (
            self._setup.end_on_repetition or self._setup.exact_values or render_mode == "human"
        )
        self._is_plain = not watched

    def __getstate__(self) -> dict[str, Any]:
        # The move's addresses are those of this process and these agents. A step finds them again.
        return vars(self) | {"_compiled_move": None}

    def _play_past_repetitions(self) -> None:
        self._setup.end_on_repetition = False

    @property
    def position(self) -> State:
        """The current state."""
        return self._started("position").state

    @property
    def league(self) -> BaseLeague | None:
        """The `League` that is the opponent, if one is."""
        return self._next_opponents.league

    def action_masks(self) -> NDArray[np.bool_]:
        """The learner's legal actions, where MaskablePPO looks for them."""
        return self._started("action_masks()").mask(self._seat).view(np.bool_)

    def set_opponent(self, opponent: Any) -> None:
        """Change the opponent or the mix, from the next episode on."""
        replaced = self._next_opponents
        self._next_opponents = Opponents.given(opponent, self._setup)
        if replaced is not self._opponents:
            replaced.close(but=self._opponents.agents)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode, with a seat and an opponent drawn afresh.

        Args:
            seed: Seeds this and later episodes, the opponent's choices included.
            options: `{"position": start}` starts this episode from a state or its text.

        Returns:
            The learner's observation, and its info.
        """
        position, seed = checked_options(options, "position").get("position"), checked_seed(seed)
        self._next_opponents.require_own_process()
        self._next_opponents = self._next_opponents.renewed(self._setup)
        games_seed = self._seed_for_games(seed)
        rng = self._rng.copy() if games_seed is None else new_streams(games_seed, 1)
        for _ in range(START_ATTEMPTS):
            episode = Episode(self._setup, rng, position)
            seat = seat_from(draw_one(rng, 0), self._chosen_seat)
            opponent = opponent_from(draw_one(rng, 0), self._next_opponents.odds)
            episode.reply(self._next_opponents.agents[opponent], seat, rng)
            if episode.moves != NO_MOVES:
                break
        else:
            raise no_move_left(position or self._setup.position)
        super().reset(seed=seed)
        return self._adopt(episode, rng, seat, self._next_opponents, opponent)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play the learner's action, and the opponent's moves up to the learner's next turn.

        Returns:
            The observation, the reward, whether the game has ended, False, and the info.

        Raises:
            ValueError: If the action is outside the action space.
            IllegalMoveError: If the opponent plays illegally, or the learner does under
                `on_illegal="raise"`. The game is left as it was.
        """
        episode = self._episode or self._started("step()")
        action = action.item() if type(action) is np.int64 else action
        if (
            self._is_plain
            and self._compiled_move is not None
            and type(action) is int
            and action in MOVES_IN_SET[episode.moves]
        ):
            observation, reward = episode.step(action, self._compiled_move, self._rng)
            if episode.moves == NO_MOVES:
                self._report(episode)
            mask = episode.mask(self._seat)
            info = {
                "illegal_move": False,
                "action_mask": mask,
                "seat": self._seat,
                "opponent": self._entry,
            }
            return (
                self._setup.in_space(observation, mask),
                reward,
                episode.moves == NO_MOVES,
                False,
                info,
            )
        # Working on copies leaves the game as it was if the opponent fails or is interrupted.
        episode, rng = episode.copy(), self._rng.copy()
        if episode.moves == NO_MOVES:
            raise ResetNeeded("the game is over: call reset() before step()")
        reward = episode.move(action, rng)
        reward -= episode.reply(self._opponents.agents[self._opponent], self._seat, rng)
        observation, info = self._adopt(episode, rng, self._seat, self._opponents, self._opponent)
        if episode.moves == NO_MOVES:
            self._report(episode)
        return observation, reward, episode.moves == NO_MOVES, False, info

    def render(self) -> Any:
        """The board as text or pixels, or None once it is shown, by `render_mode`."""
        return self._renderer.render(self._started("render()").state)

    def close(self) -> None:
        """Close any window, and the opponents that were given by name."""
        self._renderer.close()
        for opponents in {self._opponents, self._next_opponents}:
            opponents.close()

    def _adopt(
        self, episode: Episode, rng: RandomBits, seat: int, opponents: Opponents, opponent: int
    ) -> tuple[Any, dict[str, Any]]:
        info, mask = episode.info(seat), episode.mask(seat)  # Solving can be interrupted.
        self._episode, self._rng, self._seat, self._opponent = episode, rng, seat, opponent
        self._entry = opponents.mix[opponent].entry
        info["action_mask"], info["seat"], info["opponent"] = mask, seat, self._entry
        replaced, self._opponents = self._opponents, opponents
        if replaced is not opponents:
            replaced.close(but=opponents.agents)
        compiled_move = opponents.table[opponent, 1:]
        self._compiled_move = compiled_move if compiled_move[0] else None
        if self.render_mode == "human":
            self.render()
        return self._setup.in_space(episode.observation(self._seat), mask), info

    def _report(self, episode: Episode) -> None:
        if self._opponents.league:
            outcome = self.game.outcome(episode.state)  # After a forfeit there is none.
            winner = outcome.winner if outcome else 1 - self._seat
            score = 0.5 if winner is None else float(winner == self._seat)
            self._opponents.report(np.array([self._opponent]), [score])

    def _started(self, what: str) -> Episode:
        if self._episode is None:
            raise NotStartedError(f"call reset() before {what}")
        return self._episode
