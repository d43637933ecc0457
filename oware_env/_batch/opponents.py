"""Whom the learner plays, and from which seat: drawn afresh for each episode."""

import abc
import copy
import functools
import importlib.metadata
import itertools
import multiprocessing
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oware_env._agents.agent import Agent
from oware_env._agents.names import make_agent
from oware_env._agents.view import View
from oware_env._batch.setup import Setup
from oware_env._batch.step import RANDOM_SEAT
from oware_env._support.checks import InputTypeError, real_number, shown
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.compiled_moves import CompiledMove

DEFAULT_OPPONENT = "minimax:2"
# A pattern for the built-in agents that need no network and no clock.
BASELINES = r"random|easy|ruthless|perfect|(?:minimax|positional|mcts|elo):\d+|engine:\d+nodes"
_BUILT_IN = re.compile(rf"((noisy|sample):[\d.]+:)*({BASELINES}|ppo|zero|engine|engine:\d+ms)")


class Member(NamedTuple):
    """One of a league's opponents. Its entry is never given to another."""

    entry: int
    player: Any
    weight: float


class BaseLeague(abc.ABC):
    """What environments need of `oware_agents.League`: a mix that changes, and hears results."""

    def __init__(self) -> None:
        self._revision = 0  # Rises whenever `_members` changes.
        self._process = os.getpid()
        self._pickled_in: int | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _process=os.getpid(), _pickled_in=state["_process"])

    def __deepcopy__(self, _memo: dict[int, Any]) -> "BaseLeague":
        return self  # Gymnasium copies keyword arguments, and a copy would never get a snapshot.

    def _is_in_a_worker(self) -> bool:
        """Whether it is a copy that was forked or sent here, unlike a pickle of an earlier run."""
        if self._process != os.getpid():
            return True
        if self._pickled_in in (None, self._process):
            return False
        parent = multiprocessing.parent_process()
        is_rays_worker = "RAY_RAYLET_PID" in os.environ
        return is_rays_worker or (parent is not None and parent.pid == self._pickled_in)

    @abc.abstractmethod
    def _join(self, setup: Setup) -> None:
        """Raise unless it can serve an environment with these options."""

    @abc.abstractmethod
    def _members(self) -> list[Member]:
        """The mix that new games draw from."""

    @abc.abstractmethod
    def _former_members(self) -> list[Agent]:
        """Those that have left the mix, and may still be in some saved game."""

    @abc.abstractmethod
    def _record(self, entries: Sequence[int], scores: Sequence[float]) -> None:
        """Take the learner's scores in some games that have ended."""

    @abc.abstractmethod
    def _settings(self) -> dict[str, Any]:
        """The keywords that make a new league like it, for a spec."""


class Opponent(NamedTuple):
    agent: Agent
    entry: int  # Its place in the mix that it was drawn from, which `info["opponent"]` gives.
    owned: bool  # It was made here from a name, and so is closed here.
    player: Any = None  # As it was given.
    league: BaseLeague | None = None  # One that was replaced, and still hears of its games.


def make_opponent(player: Any, entry: int, setup: Setup) -> Opponent:
    agent = make_agent(
        player, setup.game, encoding=setup.encoding, mask_in_observation=setup.mask_in_observation
    )
    return Opponent(agent, entry, isinstance(player, str), player)


class Opponents:
    """The `mix` that new games draw from, and `earlier` opponents that are finishing their games.

    A game's opponent is an index into `agents`, which has the two together.
    """

    def __init__(
        self,
        mix: list[Opponent],
        weights: list[float],
        earlier: list[Opponent],
        league: BaseLeague | None = None,
        revision: int = -1,
    ) -> None:
        self.mix, self.weights, self.earlier = mix, weights, earlier
        self.league, self._revision = league, revision
        self.agents = [opponent.agent for opponent in mix + earlier]
        self.odds = np.cumsum(weights or [1.0])
        self.odds /= self.odds[-1]

    @staticmethod
    def given(opponent: Any, setup: Setup) -> "Opponents":
        """One opponent, a league, or a mix: a list, a dict of weights, or a list of pairs."""
        if is_league_spec(opponent):
            (entry_point,) = importlib.metadata.entry_points(group="oware_env", name="league")
            opponent = entry_point.load()(**opponent["league"])
        if isinstance(opponent, BaseLeague):
            opponent._join(setup)
            return Opponents([], [], [], opponent).renewed(setup)
        players, weights = weighted(opponent)
        mix = [make_opponent(player, entry, setup) for entry, player in enumerate(players)]
        return Opponents(mix, (weights / weights.max()).tolist(), [])

    def replaced_by(self, opponent: Any, setup: Setup) -> "Opponents":
        """As `given`, but a league that is given again keeps its members."""
        if self.league is not None and opponent is self.league:
            return self.renewed(setup)
        return Opponents.given(opponent, setup)

    def renewed(self, setup: Setup) -> "Opponents":
        """The league's mix as it is now, with no earlier opponents. If that is this one, itself."""
        if self.league is None or self._revision == self.league._revision:
            return self
        members, made = self.league._members(), {own.entry: own for own in self.mix}
        mix = [
            made[entry]
            if entry in made and made[entry].player is player
            else make_opponent(player, entry, setup)
            for entry, player, _ in members
        ]
        most = max(member.weight for member in members)
        weights = [member.weight / most for member in members]
        return Opponents(mix, weights, [], self.league, self.league._revision)

    def require_own_process(self) -> None:
        if self.league is not None and self.league._is_in_a_worker():
            raise RuntimeError(
                "a League cannot be an opponent in another process, where it would get no "
                "snapshots and report no results. Step the games in one process, with "
                "oware_env.sb3.make_vec_env or gymnasium.make_vec in its default mode: those "
                "use all the cores"
            )

    @functools.cached_property
    def has_league(self) -> bool:
        """Whether any game's result may be for a league."""
        return any([self.league, *(opponent.league for opponent in self.earlier)])

    def report(self, indices: Numbers, scores: Sequence[float]) -> None:
        """Tell the leagues of the learner's scores against the opponents of those indices."""
        if self.league:
            entries = [self.mix[n].entry if n < len(self.mix) else -1 for n in indices.tolist()]
            self.league._record(entries, scores)
        for index, opponent in enumerate(self.earlier, len(self.mix)):
            if opponent.league and (own := list(itertools.compress(scores, indices == index))):
                opponent.league._record([opponent.entry] * len(own), own)

    def with_earlier(self, earlier: list[Opponent]) -> "Opponents":
        return Opponents(self.mix, self.weights, earlier, self.league, self._revision)

    def without_idle(self, indices: Numbers) -> tuple["Opponents", Numbers]:
        """Close the earlier opponents that no game has, and number the others afresh."""
        needed = np.bincount(indices, minlength=len(self.agents)) > 0
        needed[: len(self.mix)] = True
        if needed.all():
            return self, indices
        kept = self.with_earlier(list(itertools.compress(self.earlier, needed[len(self.mix) :])))
        self.close(but=kept.agents)
        return kept, (needed.cumsum() - 1)[indices]

    @functools.cached_property
    def table(self) -> Numbers:
        """A row for each agent: its entry, and the words of its compiled move or else zeros."""
        rows = [
            [opponent.entry, *(move.words() if move else [0])]
            for opponent, move in zip(self.mix + self.earlier, self._compiled_moves, strict=True)
        ] or [[0, 0]]
        width = max(map(len, rows))
        return np.array([row + [0] * (width - len(row)) for row in rows], np.int64)

    @functools.cached_property
    def seconds_a_move(self) -> float:
        """That of the slowest compiled move."""
        return max((move.seconds for move in self._compiled_moves if move), default=0.0)

    @functools.cached_property
    def _compiled_moves(self) -> list[CompiledMove | None]:
        return [agent.compiled_move() for agent in self.agents]

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the addresses, which hold in this process only."""
        return Opponents, (self.mix, self.weights, self.earlier, self.league, self._revision)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Opponents":
        """Without the leagues, which must not count the games of a search on a copy."""
        earlier = [opponent._replace(league=None) for opponent in self.earlier]
        return Opponents(*copy.deepcopy((self.mix, self.weights, earlier), memo))

    def ask(self, indices: Numbers, view: View) -> Numbers:
        """The moves in a view, each by the opponent that has its index."""
        if len(self.agents) == 1:
            return view.ask(self.agents[0])
        actions = np.empty(len(view), np.int64)
        for index, agent in enumerate(self.agents):
            if len(rows := np.flatnonzero(indices == index)):
                actions[rows] = view[rows].ask(agent)
        return actions

    def close(self, but: Sequence[Agent] = ()) -> None:
        for opponent in self.mix + self.earlier:
            if opponent.owned and not any(opponent.agent is kept for kept in but):
                opponent.agent.close()


def is_built_in(name: str) -> bool:
    """Whether a name from a file is safe to make: its agent reads no file and runs no program."""
    return bool(_BUILT_IN.fullmatch(name))


def is_league_spec(opponent: Any) -> bool:
    """Whether this is a league as a spec holds it: `{"league": settings}`."""
    return isinstance(opponent, Mapping) and isinstance(opponent.get("league"), Mapping)


def checked_seat(seat: Any) -> int:
    if isinstance(seat, str) and seat == "random":
        return RANDOM_SEAT
    if isinstance(seat, int | np.integer) and not isinstance(seat, bool) and seat in (0, 1):
        return int(seat)
    raise ValueError(f"seat must be 0, 1 or 'random', not {shown(seat)}")


def no_move_left(start: object) -> ValueError:
    return ValueError(
        f"from {start} the opponent ends the game before the learner can move: "
        "choose another position or seat"
    )


def weighted(opponent: Any) -> tuple[list[Any], NDArray[np.float64]]:
    """The players of a mix, and their weights."""
    entries = list(opponent.items()) if isinstance(opponent, Mapping) else opponent
    entries = entries if isinstance(entries, list | tuple) else [entries]
    mix = [entry if isinstance(entry, list | tuple) else (entry, 1) for entry in entries]
    if any(isinstance(entry[0], BaseLeague) for entry in mix if entry):
        raise InputTypeError("a League cannot be part of a mix: list the others in the league")
    if any(len(entry) != 2 for entry in mix):
        raise InputTypeError(
            f"a mix lists opponents or (opponent, weight) pairs: {shown(opponent)}"
        )
    weights = np.array([real_number("an opponent's weight", weight, 0) for _, weight in mix])
    if not weights.any():
        raise ValueError(f"a mix needs an opponent with a weight above 0: {shown(opponent)}")
    return [player for player, _ in mix], weights
