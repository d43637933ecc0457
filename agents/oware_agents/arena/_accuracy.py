"""Accuracy: the share of right moves in a shipped set of solved positions."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from oware_agents._solver.solver import OutOfReachError, Values
from oware_agents.arena._estimates import share_estimate
from oware_agents.arena._ladder import shipped
from oware_agents.arena._measures import Measured
from oware_agents.arena._players import Player
from oware_agents.arena._rate import usual_pairs
from oware_agents.arena._scorecard import PHASES
from oware_agents.arena._session import Options, Session
from oware_env import Game, States
from oware_env._support.files import check_version
from oware_env._support.plugins import AgentLike
from oware_env.kernels.arrays import ILLEGAL, Flags, Numbers

FORMAT, VERSION = "oware-solved-positions", 1

_PARTS = ("boards", "stores", "turns", "quiet")
_POSITIONS_A_PAIR = 12  # For each pair of games in a slow agent's rating. Far fewer than its moves.


@dataclass(frozen=True)
class SolvedPositions:
    """Critical positions, each from a game of its own.

    Attributes:
        states: In random order, but for each six holding every phase from both seats.
        values: For each action, +1, 0 or -1 for the player to move. NaN where it is illegal.
        most_seeds: The most seeds on the board in each phase, from early to late.
    """

    states: States
    values: Values
    most_seeds: Sequence[int]

    @property
    def endgames(self) -> bool:
        """Whether the set stops at a third of the seeds, as Oware's must."""
        return 3 * self.most_seeds[0] <= self.states.game.total_seeds

    @functools.cached_property
    def edition(self) -> str:
        table = np.column_stack([*self._arrays().values(), np.nan_to_num(self.values, nan=2)])
        digest = hashlib.sha256(table.astype("<i2").tobytes()).hexdigest()
        return f"{self.states.game}-{'endgames' if self.endgames else 'positions'}-{digest[:6]}"

    def write(self, path: Path) -> None:
        head = {"format": FORMAT, "version": VERSION, "edition": self.edition}
        whole: dict[str, Any] = head | self._arrays()
        np.savez_compressed(path, **whole, most_seeds=self.most_seeds, values=self.values)

    def _arrays(self) -> dict[str, NDArray[np.uint8]]:
        return {name: getattr(self.states, name).astype(np.uint8) for name in _PARTS}


def file_for(game: Game) -> Path:
    return shipped("positions", game).with_suffix(".npz")


@functools.cache
def positions_for(game: Game) -> SolvedPositions:
    """The set that is shipped for exactly these rules, or OutOfReachError."""
    if not (file := file_for(game)).is_file():
        raise OutOfReachError(
            f"solved positions are shipped for oware, awari, kalah and minioware, not for {game}"
        )
    with np.load(file) as data:
        check_version(file, data["version"].item(), VERSION)
        states = States.from_arrays(game, *(data[name] for name in _PARTS))
        return SolvedPositions(states, data["values"], data["most_seeds"].tolist())


def phase_seeds(most_seeds: Sequence[int]) -> dict[str, list[int]]:
    """For each phase, the fewest and the most seeds on the board."""
    ends = [*most_seeds, 0]
    return {phase: [ends[n + 1] + 1, ends[n]] for n, phase in enumerate(PHASES)}


def in_phases(states: States, most_seeds: Sequence[int]) -> dict[str, Flags]:
    seeds, bounds = states.boards.sum(1), phase_seeds(most_seeds)
    return {phase: (low <= seeds) & (seeds <= high) for phase, (low, high) in bounds.items()}


def mover_keys(states: States) -> Numbers:
    """A number that positions share if they differ only in the seats or the quiet count."""
    north = states.turns[:, None] == 1
    boards = np.where(north, np.roll(states.boards, states.game.pits, 1), states.boards)
    stores = np.where(north, states.stores[:, ::-1], states.stores)
    return States.from_arrays(states.game, boards, stores).keys()


def held_out(states: States) -> Flags:
    """Which of the states training data must leave out, because accuracy is measured on them."""
    if not file_for(states.game).is_file():
        return np.zeros(len(states), np.bool_)
    return np.isin(mover_keys(states), mover_keys(positions_for(states.game).states))


class Accuracy:
    """The share of the solved positions in which an agent keeps the true result."""

    def __init__(self, session: Session, pairs: int | None, players: Sequence[Player]) -> None:
        self._session, self._solved = session, positions_for(session.game)
        whole = len(self._solved.states)
        self._counts = {player: _positions_to_ask(player, pairs, whole) for player in players}
        self.positions = sum(n for p, n in self._counts.items() if not p.agent.remembers)
        self.settings: dict[str, Any] = {
            "solved_positions": self._solved.edition,
            "positions": whole,
            "phase_seeds": phase_seeds(self._solved.most_seeds),
            "endgames_only": self._solved.endgames,
        }
        if fewer := {player.name: n for player, n in self._counts.items() if n < whole}:
            self.settings["fewer_positions"] = fewer

    def games_for(self, player: Player) -> int:
        return 0

    def take(self, player: Player, found: Measured) -> None:
        if player.agent.remembers:
            raise OutOfReachError(
                f"{player.name} keeps memory, and the solved positions come without their games"
            )
        count = self._counts[player]
        states, values = self._solved.states[:count], self._solved.values[:count]
        actions = self._session.ask(player, states)
        legal = actions != ILLEGAL
        right = legal & (values[np.arange(count), actions] == np.nanmax(values, 1))
        found.estimates["accuracy"] = share_estimate("solved positions", right)
        for phase, rows in in_phases(states, self._solved.most_seeds).items():
            found.estimates[phase] = share_estimate(f"{phase} positions", right[rows])
        found.fields["illegal_answers"] = count - int(legal.sum())


def _positions_to_ask(player: Player, pairs: int | None, whole: int) -> int:
    """The whole set, or for a slow agent as much of it as its number of games warrants."""
    usual = usual_pairs(player.agent)
    if _POSITIONS_A_PAIR * usual >= whole:
        return whole
    return min(_POSITIONS_A_PAIR * (pairs or usual), whole)


def accuracies(agent: AgentLike, game: Game, **options: Unpack[Options]) -> dict[str, float]:
    """For a training log: "rating/accuracy", "rating/accuracy_early" and so on, if in reach."""
    found = Measured()
    with Session(game, 0, options) as session:
        player = session.player(agent)
        try:
            Accuracy(session, None, [player]).take(player, found)
        except OutOfReachError:
            return {}
    names = {"accuracy": "accuracy"} | {phase: f"accuracy_{phase}" for phase in PHASES}
    return {f"rating/{name}": found.estimates[key].value for key, name in names.items()}


def accuracy_name(game: Game) -> str:
    """What to call the figure for a game that has it."""
    return "endgame accuracy" if positions_for(game).endgames else "accuracy"
