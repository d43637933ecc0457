"""The native batch as a Gymnasium VectorEnv."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from oware_env._core.encodings import observation_space
from oware_env._core.game import Game
from oware_env._core.state import State
from oware_env._core.states import States
from oware_env._drawing.modes import RENDER_FPS, RENDER_MODES, Renderer
from oware_env._envs.boards import Seeds
from oware_env._envs.opponents import DEFAULT_OPPONENT
from oware_env._envs.setup import Setup, checked_options
from oware_env._envs.versus import Versus
from oware_env._support.checks import shown, unknown
from oware_env.kernels.arrays import Flags
from oware_env.kernels.bits import PITS
from oware_env.kernels.episodes import Indices
from oware_env.kernels.observe import Floats


class GameVectorEnv(VectorEnv[Floats, Any, Any]):
    """`num_envs` games against `opponent`, stepped together in compiled code.

    Spaces, rewards, start, end and arguments are those of the single environment, and so are the
    games: environment i, after `reset(seed=s)`, plays as a single one does after
    `reset(seed=s + i)`, on any number of `threads`.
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
        setup = Setup(game, GameVectorEnv, True, **options)
        self._mode = _autoreset_mode(autoreset_mode)
        self._renderer = Renderer(render_mode)
        self._games = Versus(setup, num_envs, threads, opponent, seat)
        self.game = setup.game
        self.num_envs = self._games.count
        self.render_mode = render_mode
        self.metadata = self.metadata | {"autoreset_mode": self._mode}
        self.single_action_space = spaces.Discrete(PITS)
        self.single_observation_space = observation_space(setup.layout)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = _batched(self.single_observation_space, self.num_envs)

    @property
    def positions(self) -> tuple[State, ...]:
        """The current states, one by one."""
        return tuple(self.states)

    @property
    def states(self) -> States:
        return self._games.states()

    def action_masks(self) -> NDArray[np.bool_]:
        self._games.require_started("action_masks()")
        return self._games.observe(self._games.seats)[1].view(np.bool_)

    def set_opponent(self, opponent: Any) -> None:
        """Change the opponent or the mix, for the games in progress too."""
        self._games.set_opponent(opponent)

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """`options` takes `position` (one for all, or a list or States) and `reset_mask`."""
        chosen = checked_options(options, "position", "reset_mask")
        games = self._masked(chosen["reset_mask"]) if "reset_mask" in chosen else None
        with self._games.changing():
            self._games.reset(seed, chosen.get("position"), games)
            looked = self._look(self._nowhere())
        if isinstance(seed, int):
            super().reset(seed=seed)
        return looked

    def step(self, actions: Any) -> tuple[Floats, Any, Any, Any, dict[str, Any]]:
        games, final = self._games, {}
        restarting = games.finished.nonzero()[0]
        if len(restarting) and self._mode is AutoresetMode.DISABLED:
            raise ResetNeeded(
                f"environment {restarting[0]} has finished and autoreset is disabled: "
                "call reset(options={'reset_mask': ...}) before step()"
            )
        with games.changing() as before:
            rewards, illegal = games.exchange(before, actions, restarting)
            terminated = games.finished.copy()
            if self._mode is AutoresetMode.SAME_STEP and len(ended := terminated.nonzero()[0]):
                final, illegal = self._final_infos(ended, illegal), self._nowhere()
                games.restart(ended)
            observations, infos = self._look(illegal)
        return observations, rewards, terminated, self._nowhere(), infos | final

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """The games and their random streams, as arrays for a checkpoint."""
        return self._games.snapshot()

    def restore(self, snapshot: Mapping[str, Any]) -> tuple[Floats, dict[str, Any]]:
        """Go on from a `snapshot`, and return what `reset` does. Opponents forget the past."""
        with self._games.changing():
            self._games.restore(snapshot)
            return self._look(self._nowhere())

    def render(self) -> tuple[Any, ...] | None:
        """A frame for each game. In `human` mode, the first game is shown."""
        if self.render_mode in (None, "human"):
            return self._renderer.render(self._games.state(0))  # type: ignore[return-value]
        return tuple(self._renderer.render(state) for state in self.positions)

    def close_extras(self, **_kwargs: Any) -> None:
        if hasattr(self, "_games"):  # Gymnasium also closes an environment that failed to build.
            self._renderer.close()
            self._games.opponents.close()

    def _look(self, illegal: Flags) -> tuple[Floats, dict[str, Any]]:
        observations, infos = self._games.look(illegal)
        if self.render_mode == "human":
            self.render()
        everywhere = ~self._nowhere()
        return observations, infos | {f"_{key}": everywhere.copy() for key in infos}

    def _final_infos(self, ended: Indices, illegal: Flags) -> dict[str, Any]:
        observations, infos = self._games.look(illegal, ended)
        marks, final_info = self._games.finished, {}
        final_obs = np.full(self.num_envs, None, object)
        final_obs[ended] = np.fromiter(observations, object, len(ended))
        for key, values in infos.items():
            final_info[key] = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
            final_info[key][ended], final_info[f"_{key}"] = values, marks.copy()
        finals = {"final_obs": final_obs, "final_info": final_info}
        return finals | {f"_{key}": marks.copy() for key in finals}

    def _masked(self, reset_mask: Any) -> Indices:
        mask = np.asarray(reset_mask)
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise ValueError(
                f"reset_mask must be booleans of shape ({self.num_envs},), not {shown(reset_mask)}"
            )
        return np.flatnonzero(mask)

    def _nowhere(self) -> Flags:
        return np.zeros(self.num_envs, np.bool_)


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    for known in AutoresetMode:
        if mode in (known, known.value, known.name, known.name.lower()):
            return known
    raise ValueError(unknown("autoreset_mode", mode, [known.value for known in AutoresetMode]))


def _batched(single: spaces.Box, count: int) -> spaces.Box:
    """`batch_space`, with bounds that repeat one row: in full they would outweigh the games."""
    space = batch_space(single, 1)
    assert isinstance(space, spaces.Box)
    space._shape = shape = (count, *single.shape)
    for bound in ("low", "high", "bounded_below", "bounded_above"):
        setattr(space, bound, np.broadcast_to(getattr(space, bound), shape))
    return space
