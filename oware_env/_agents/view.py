"""What an agent is shown when it is asked for moves, and the checking of its answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._agents.torch_modules import evaluation_mode
from oware_env._core.game import Game
from oware_env._core.state import IllegalMoveError, State
from oware_env._core.states import States, checked_actions, read_only, trusted_states
from oware_env._support.checks import InputTypeError, shown
from oware_env.kernels import bits
from oware_env.kernels.arrays import Flags, Numbers
from oware_env.kernels.bits import Positions
from oware_env.kernels.observe import Floats
from oware_env.kernels.rng import RandomBits, fraction


class View:
    """What `Agent.choose` is given: the games that wait for its move, a row each. None is over.

    `len(view)` counts them, and `view[rows]` selects some. Environments and matches make views, and
    so does `Agent.view`.
    """

    __slots__ = ("_episodes", "_first", "_history", "_lines", "_noise", "_states")

    def __init__(
        self,
        _game: Game,
        _positions: Positions,
        _noise: RandomBits,
        _episodes: Numbers,
        _first: Flags,
        *,
        _lines: Sequence[Positions] | None = None,
    ) -> None:
        self._states = trusted_states(_game, _positions)
        self._noise, self._episodes, self._first = read_only(_noise), _episodes, _first
        self._lines = _lines
        self._history: tuple[States, ...] | None = None

    @property
    def states(self) -> States:
        """The positions, in each of which the agent is to move."""
        return self._states

    @property
    def masks(self) -> Flags:
        """Shape (n, pits): True for each legal action."""
        return self._states.masks

    @property
    def random(self) -> NDArray[np.float64]:
        """A number in [0, 1) for each game, from the seed of the environment or the match."""
        return np.asarray(fraction(self._noise))

    @property
    def noise(self) -> RandomBits:
        """The 64 random bits behind each of `random`, for `oware_env.kernels`."""
        return self._noise

    @property
    def games(self) -> Numbers:
        """An ID for each episode, which is never used again. The two seats have different IDs."""
        return self._episodes.copy()

    @property
    def first(self) -> Flags:
        """Whether this is the agent's first move in the episode."""
        return self._first.copy()

    @property
    def history(self) -> tuple[States, ...] | None:
        """Under the repetition rule, each game's positions since its last capture. Otherwise None.

        The present position is the last. A move that leads to any of them ends the game.
        """
        if self._history is None and self._lines is not None:
            self._history = tuple(trusted_states(self._states.game, line) for line in self._lines)
        return self._history

    def observe(self, encoding: str = "onehot") -> Floats:
        """Each game as the player to move sees it, as "onehot", "counts" or "planes"."""
        return self._states.observe(encoding)

    def ask(self, agent: Any, on_illegal: Callable[[int, str], object] | None = None) -> Numbers:
        """Get another agent's moves in these games, checked for legality.

        Args:
            agent: An agent from `make_agent`.
            on_illegal: Called with the row and the reason for each illegal move, which becomes -1.

        Returns:
            An integer array, with an action for each game.

        Raises:
            IllegalMoveError: If a move is illegal and there is no `on_illegal`.
        """
        self._require_player(agent)
        if not len(self._noise):
            return np.empty(0, np.int64)
        try:
            if agent.compiled:
                answers = agent.choose(self)
            else:
                with evaluation_mode(agent):
                    answers = agent.choose(self)
        except Exception as error:
            if not (agent.compiled or hasattr(error, "__notes__")) and agent.batched:
                error.add_note(f"raised by the agent {agent.name}")
            raise
        return self._checked(agent.name, answers, on_illegal)

    def __len__(self) -> int:
        return len(self._noise)

    def __getitem__(self, rows: Any) -> View:
        """Some of the games, by a slice, a row of indices or a mask."""
        rows = [rows] if isinstance(rows, int | np.integer) else rows
        packed, noise = self._states[rows].packed, np.ascontiguousarray(self._noise[rows])
        lines = self._lines and _Some(self._lines, np.arange(len(self))[rows])
        episodes, first = self._episodes[rows], self._first[rows]
        return View(self._states.game, packed, noise, episodes, first, _lines=lines)

    def _require_player(self, agent: Any) -> None:
        if (theirs := getattr(agent, "game", None)) is (game := self._states.game):
            return
        if theirs is None:
            raise InputTypeError(f"expected an agent from make_agent, not {shown(agent)}")
        if theirs != game:
            raise ValueError(f"this batch plays {game}, but the agent plays {theirs}")

    def _checked(
        self, name: str, answers: Any, on_illegal: Callable[[int, str], object] | None = None
    ) -> Numbers:
        actions, refused = checked_actions(
            self._states, answers, f"the answers of the agent {name}"
        )
        for row, answer in refused:
            reason = _complaint(state := self._states[row], answer)
            where = "" if str(state) in reason else f" in {state}"
            if on_illegal is None:
                raise IllegalMoveError(f"the agent {name} played illegally{where}: {reason}")
            on_illegal(row, reason + where)
        return actions


class _Some(Sequence[Any]):
    """Rows of a sequence that makes each only when it is asked for."""

    def __init__(self, whole: Sequence[Any], rows: Numbers) -> None:
        self._whole, self._rows = whole, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, row: Any) -> Any:
        return self._whole[self._rows[row]]


def ask_one(
    agent: Any,
    position: bits.Position,
    moves: int,
    noise: int,
    episode: int,
    first: bool,
    lines: Sequence[Positions] | None = None,
) -> int:
    """`View.ask` for one game, in which the move set `moves` is open."""
    if agent.choose_one is not None:
        if agent.compiled:
            action = agent.choose_one(position, noise)
        else:
            with evaluation_mode(agent):
                action = agent.choose_one(position, noise)
        if type(action) is int and action in bits.MOVES_IN_SET[moves]:
            return action
    words = np.array([(*position, noise, episode)], np.int64)
    view = View(agent.game, words[:, :3], words[:, 3], words[:, 4], np.array([first]), _lines=lines)
    if agent.choose_one is not None:
        return view._checked(agent.name, [action]).item()
    return view.ask(agent).item()


def _complaint(state: State, answer: Any) -> str:
    try:
        state.game.play(state, answer)
    except IllegalMoveError as error:
        return str(error)
    return "its answer changed while it was being checked"
