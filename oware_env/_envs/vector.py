"""The native batch as a Gymnasium VectorEnv."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from oware_env._agents.agent import Agent
from oware_env._batch import snapshots
from oware_env._batch.games import Games, Result, Seeds
from oware_env._batch.opponents import DEFAULT_OPPONENT, BaseLeague, Opponents, checked_seat
from oware_env._batch.setup import Setup, checked_options
from oware_env._batch.step import NEXT_STEP, NO_AUTORESET, SAME_STEP, Step
from oware_env._core.game import Game
from oware_env._core.state import State
from oware_env._core.states import States
from oware_env._drawing.modes import RENDER_FPS, RENDER_MODES, Renderer
from oware_env._envs.specs import GymnasiumForm
from oware_env._support.checks import checked_seed, shown, unknown
from oware_env.kernels.arrays import Flags, Numbers

_AUTORESET = {
    AutoresetMode.NEXT_STEP: NEXT_STEP,
    AutoresetMode.SAME_STEP: SAME_STEP,
    AutoresetMode.DISABLED: NO_AUTORESET,
}


class GameVectorEnv(GymnasiumForm, VectorEnv[Any, Any, Any]):  # type: ignore[misc]
    """The Gymnasium vector environment: many games, stepped together in compiled code.

    Its spaces, rewards and games are those of `GameEnv`. Given a list of seeds, each environment
    plays as a single one does with its seed, on any number of threads. One integer seed gives games
    that no other integer's batch has. `agent.act_batch(env)` gives an agent's moves in the
    learners' seats.

    Args:
        game: A game, or its text such as "awari:seeds=3".
        num_envs: How many games.
        opponent: As for `GameEnv`.
        seat: As for `GameEnv`.
        autoreset_mode: Gymnasium's mode for restarting a finished game, or its value as text.
        threads: How many cores to use. The default is all.
        render_mode: None, "ansi", "human" or "rgb_array".
        **options: The game's rule options, the keywords of `GameEnv`, and `max_episode_steps`,
            which truncates as `TimeLimit` does.

    Raises:
        ValueError: If an option or an opponent is unknown, or a value is out of range.
    """

    metadata = {  # noqa: RUF012
        "render_modes": list(RENDER_MODES),
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        game: Game | str,
        num_envs: int = 1,
        *,
        opponent: Any = DEFAULT_OPPONENT,
        seat: int | str = "random",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        limit = options.pop("max_episode_steps", None)
        setup = Setup(game, GameVectorEnv, True, **options).prepared()
        mode = _autoreset_mode(autoreset_mode)
        self._autoreset = _AUTORESET[mode]
        self._renderer = Renderer(render_mode)
        self._games = Games(
            setup,
            num_envs,
            seat=checked_seat(seat),
            opponents=Opponents.given(opponent, setup),
            autoreset=self._autoreset,
            max_episode_steps=limit,
            threads=threads,
        )
        self.game = setup.game
        self.num_envs = self._games.count
        self.render_mode = render_mode
        self._everywhere = np.ones(self.num_envs, np.bool_)
        self.metadata = self.metadata | {"autoreset_mode": mode}
        self.single_action_space = setup.action_space()
        self.single_observation_space = setup.space()
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = _batched(self.single_observation_space, self.num_envs)

    def _play_past_repetitions(self) -> None:
        self._games.setup.end_on_repetition = False
        self._games.lines = None

    @property
    def positions(self) -> tuple[State, ...]:
        """The current states, one by one."""
        return tuple(self.states)

    @property
    def states(self) -> States:
        """The current states, as arrays."""
        return self._games.states()

    @property
    def league(self) -> BaseLeague | None:
        """The `League` that is the opponent, if one is."""
        return self._games.opponents.league

    def action_masks(self) -> NDArray[np.bool_]:
        """Shape (n, pits): True for each of the learners' legal actions."""
        self._games.require_started("action_masks()")
        return self._games.look(self._games.records).masks.view(np.bool_)

    def set_opponent(self, opponent: Any) -> None:
        """Change the opponent or the mix, from each game's next episode on."""
        self._games.set_opponents(self._games.opponents.replaced_by(opponent, self._games.setup))

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode in each environment.

        Args:
            seed: An integer for the whole batch, or a list with a seed or None for each game.
            options: `position` is one start for all, or a list or `States` with one each.
                `reset_mask` has True for each environment to reset, if not all.

        Returns:
            The learners' observations, and their infos as a dict of arrays.
        """
        chosen = checked_options(options, "position", "reset_mask")
        rows = self._masked(chosen["reset_mask"]) if "reset_mask" in chosen else None
        seed = seed.item() if isinstance(seed, np.ndarray) and not seed.ndim else seed
        result = self._games.reset(self._seed_for_games(seed), chosen.get("position"), rows)
        first: Any = next(iter(seed)) if isinstance(seed, list | tuple | np.ndarray) else seed
        super().reset(seed=checked_seed(first))
        return self._observed(result)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Play an action in each game, and the opponents' moves up to the learners' next turns.

        Returns:
            New arrays of observations, rewards, terminations and truncations, and the infos.

        Raises:
            ValueError: If an action is outside the action space.
            IllegalMoveError: If an opponent plays illegally, or a learner does under
                `on_illegal="raise"`. Every game is left as it was.
        """
        if self._autoreset == NO_AUTORESET:
            self._require_none_finished()
        result = self._games.step(actions)
        out = result.step
        observations, infos = self._observed(result)
        if self._autoreset == SAME_STEP and (ended := out.terminated | out.truncated).any():
            infos.update(self._final_infos(out, ended))
            out.illegal[ended] = False
        return observations, out.rewards, out.terminated, out.truncated, infos

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """The games and their random streams, as arrays of numbers for a checkpoint."""
        return snapshots.take(self._games)

    def restore(
        self, snapshot: Mapping[str, Any], *, earlier_opponents: Sequence[Any] = ()
    ) -> tuple[Any, dict[str, Any]]:
        """Go on from a `snapshot`. Opponents with memory lose it.

        Args:
            snapshot: What `snapshot` returned.
            earlier_opponents: Those of your own agents that `set_opponent` had replaced, and that
                some games were still playing. They are found by their names.

        Returns:
            The observations and the infos, as from `reset`.

        Raises:
            ValueError: Unless the game, the seat and the mix of opponents are the snapshot's.
        """
        return self._observed(snapshots.restore(self._games, snapshot, earlier_opponents))

    def render(self) -> tuple[Any, ...] | None:
        """A frame for each game. In `human` mode, the first game is shown."""
        if self.render_mode in (None, "human"):
            return self._renderer.render(self._games.state(0))  # type: ignore[return-value]
        return tuple(self._renderer.render(state) for state in self.positions)

    def close_extras(self, **_kwargs: Any) -> None:
        """Close any window, and the opponents that were given by name."""
        if hasattr(self, "_games"):  # Gymnasium also closes an environment that failed to build.
            self._renderer.close()
            self._games.opponents.close()

    def _ask(self, agent: Agent) -> Numbers:
        return self._games.ask(agent)

    def _require_none_finished(self) -> None:
        if (finished := self._games.records["finished"]).any():
            raise ResetNeeded(
                f"environment {finished.argmax()} has finished and autoreset is disabled: "
                "call reset(options={'reset_mask': ...}) before step()"
            )

    def _observed(self, result: Result) -> tuple[Any, dict[str, Any]]:
        infos, everywhere = result.infos(), self._everywhere
        # Beside each entry, Gymnasium wants a mask of the environments that have it.
        infos["_action_mask"] = everywhere.copy()
        infos["_illegal_move"] = everywhere.copy()
        infos["_seat"] = everywhere.copy()
        infos["_opponent"] = everywhere.copy()
        if result.exact_values is not None:
            infos["_exact_values"] = everywhere.copy()
        if self.render_mode == "human":
            self.render()
        return self._games.observations(result.step), infos

    def _final_infos(self, out: Step, ended: Flags) -> dict[str, Any]:
        """Gymnasium's `final_obs` and `final_info`, for the games that this step restarted."""
        rows = ended.nonzero()[0]
        last = self._games.endings(out, rows)
        final_obs, final_info = np.full(self.num_envs, None, object), {}
        final_obs[rows] = np.fromiter(self._games.each_observation(last.step), object, len(rows))
        for key, values in last.infos().items():
            final_info[key] = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
            final_info[key][rows], final_info[f"_{key}"] = values, ended.copy()
        return {
            "final_obs": final_obs,
            "final_info": final_info,
            "_final_obs": ended.copy(),
            "_final_info": ended.copy(),
        }

    def _masked(self, reset_mask: Any) -> Numbers:
        mask = np.asarray(reset_mask)
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise ValueError(
                f"reset_mask must be booleans of shape ({self.num_envs},), not {shown(reset_mask)}"
            )
        return np.flatnonzero(mask)


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    for known in AutoresetMode:
        if mode in (known, known.value, known.name, known.name.lower()):
            return known
    raise ValueError(unknown("autoreset_mode", mode, [known.value for known in AutoresetMode]))


def _batched(single: Any, count: int) -> Any:
    """`batch_space`, with bounds that repeat one row: in full they would outweigh the games."""
    if isinstance(single, spaces.Dict):
        return spaces.Dict({key: _batched(part, count) for key, part in single.items()})
    space = batch_space(single, 1)
    space._shape = shape = (count, *single.shape)
    for bound in ("low", "high", "bounded_below", "bounded_above"):
        setattr(space, bound, np.broadcast_to(getattr(space, bound), shape))
    return space
