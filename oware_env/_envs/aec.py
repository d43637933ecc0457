"""The PettingZoo environment."""

import difflib
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import AECEnv

from oware_env._batch.games import NotStartedError
from oware_env._batch.setup import Setup, given_options
from oware_env._core.encodings import observation_space, space_with_mask
from oware_env._core.game import Game
from oware_env._core.state import State
from oware_env._drawing.modes import RENDER_FPS, RENDER_MODES, Renderer
from oware_env._envs.episode import Episode
from oware_env._support.checks import checked_seed, one_of, whole_number
from oware_env.kernels.bits import NO_MOVES
from oware_env.kernels.observe import Floats
from oware_env.kernels.rng import new_streams

AGENTS = SOUTH, NORTH = "player_0", "player_1"
_SEATS = {SOUTH: 0, NORTH: 1}


class GameAECEnv(AECEnv[str, dict[str, Any], Any]):
    """The PettingZoo AEC environment, for the two agents "player_0" and "player_1".

    - **Actions:** `Discrete(pits)`, a pit of the mover's own row in sowing order.
    - **Observations:** a dict of "observation", a float32 array as the observer sees the board, and
      "action_mask", an int8 array that is all zero off turn.
    - **Rewards:** +1, 0 or -1 at the end, plus any `capture_reward`. They always sum to zero.
    - **Start:** the game's first position, or the one given.
    - **End:** both agents terminate together, by the rules or on an illegal move.

    After an extra move the same agent acts again. The checks that PettingZoo leaves to wrappers are
    built in.

    Args:
        game: A game, or its text such as "awari:seeds=3".
        render_mode: None, "ansi", "human" or "rgb_array".
        max_cycles: Truncate the game after this many pairs of moves.
        **options: The game's rule options, and the keywords of `GameEnv`.

    Raises:
        ValueError: If an option is unknown, or a value is out of range.
    """

    metadata = {  # noqa: RUF012
        "render_modes": list(RENDER_MODES),
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        game: Game | str,
        *,
        render_mode: str | None = None,
        max_cycles: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self._setup = Setup(game, GameAECEnv, **options).prepared()
        self._renderer = Renderer(render_mode)
        self.game = self._setup.game
        self.render_mode = render_mode
        self.max_cycles = None if max_cycles is None else whole_number("max_cycles", max_cycles, 1)
        self.metadata = self.metadata | {"name": f"{self.game.name}_v0"}
        self.possible_agents = list(AGENTS)
        self.agents: list[str] = []
        self.action_spaces = {agent: self._setup.action_space() for agent in AGENTS}
        self.observation_spaces = {
            agent: space_with_mask(observation_space(self._setup.layout), self.game.pits)
            for agent in AGENTS
        }
        self.state_space = observation_space(self._setup.layout)
        self._rng = new_streams(None, 1)
        self._episode: Episode | None = None
        self._steps, self._ended = 0, False

    @property
    def position(self) -> State:
        """The current state."""
        return self._started("position").state

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """A Dict of the observation and the action mask, the same for both agents."""
        return self.observation_spaces[one_of("agent", agent, AGENTS)]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Discrete(pits), the same for both agents."""
        return self.action_spaces[one_of("agent", agent, AGENTS)]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game. `options["position"]` starts it from a state or its text."""
        rng = self._rng.copy() if seed is None else new_streams(checked_seed(seed), 1)
        episode = Episode(self._setup, rng, _start_position(given_options(options)))
        self.infos = episode.infos(AGENTS)
        self._episode, self._rng, self._steps, self._ended = episode, rng, 0, False
        self.agents = list(AGENTS)
        self.agent_selection = AGENTS[episode.turn]
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Play for `agent_selection`. Once the game is over, each agent in turn must give None.

        Raises:
            ValueError: If the action is outside the action space.
            IllegalMoveError: If it is illegal, under `on_illegal="raise"`.
        """
        episode = self._episode or self._started("step()")
        if self._ended:
            self._retire(action)
            return
        rng = self._rng
        if self._setup.exact_values:  # Solving can be interrupted, which must change nothing.
            episode, rng = episode.copy(), rng.copy()
        mover, waiter = AGENTS[episode.turn], AGENTS[1 - episode.turn]
        reward = episode.move(action, rng)
        self.infos = episode.infos(AGENTS)
        self._episode, self._rng = episode, rng
        self._steps += 1
        self.rewards[mover], self.rewards[waiter] = reward, 0.0 - reward
        self._cumulative_rewards[mover] = reward
        self._cumulative_rewards[waiter] -= reward
        if episode.moves == NO_MOVES:
            self.terminations, self._ended = dict.fromkeys(AGENTS, True), True
        elif self.max_cycles and self._steps == 2 * self.max_cycles:
            self.truncations, self._ended = dict.fromkeys(AGENTS, True), True
        self.agent_selection = AGENTS[episode.turn]
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Any]:
        """The board as that agent sees it, and its mask, which is all zero off turn."""
        episode = self._episode or self._started("observe()")
        seat = _SEATS[agent if agent in AGENTS else one_of("agent", agent, AGENTS)]
        return {"observation": episode.observation(seat), "action_mask": episode.mask(seat)}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """The selected agent's observation, reward since its last move, two flags and info."""
        if not self.agents:
            raise RuntimeError("call reset() before last(): no game is in progress")
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """Each agent as its turn comes, until both have left or `max_iter` turns have passed."""
        self._started("agent_iter()")
        return self._turns(max_iter)

    def state(self) -> Floats:
        """The whole position, as `player_0` sees it."""
        return self._started("state()").observation(0)

    def render(self) -> Any:
        """The board as text or pixels, or None once it is shown, by `render_mode`."""
        return self._renderer.render(self._started("render()").state)

    def close(self) -> None:
        """Close any window."""
        self._renderer.close()

    def _turns(self, remaining: int) -> Iterator[str]:
        while self.agents and remaining > 0:
            remaining -= 1
            episode, steps = self._episode, self._steps
            yield self.agent_selection
            if self._steps == steps and self._episode is episode:
                raise RuntimeError("call step() or reset() on each turn of agent_iter()")

    def _retire(self, action: Any) -> None:
        if not self.agents:
            raise RuntimeError("the game is over and both agents have left: call reset()")
        if action is not None:
            raise ValueError(f"the game is over, so the only action is None, not {action!r}")
        self._was_dead_step(None)
        self._steps += 1

    def _started(self, what: str) -> Episode:
        if self._episode is None:
            raise NotStartedError(f"call reset() before {what}")
        return self._episode


def _start_position(options: Mapping[str, Any]) -> State | str | None:
    # PettingZoo's API has reset ignore unknown options, so a slip can only be warned about.
    for key in options:
        if key != "position" and difflib.get_close_matches(str(key), ["position"], cutoff=0.75):
            warnings.warn(f"ignoring the option {key!r}: did you mean 'position'?", stacklevel=3)
    return options.get("position")
