"""Who can be played. It is settled at start-up, and a request can only pick from it."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from oware_agents._players import MAX_DEPTH
from oware_agents._solver import solves_whole_games
from oware_env import Agent, Game, make_agent
from oware_env._support.checks import shown

_MINIMAX, _SEARCH, _LEARNED, _OWN = "Minimax", "Search", "Learned", "Yours"


@dataclass(frozen=True)
class Opponent:
    """An entry on the page's menu. Those without a group are the headline levels.

    A `disposable` one plays under any rule options, and is made afresh for each move. The others
    are made once (a user's is `made` at start-up, ours on first use) and play one move at a time.
    """

    name: str
    label: str
    group: str | None
    disposable: bool = False
    made: Agent | None = None
    turn_to_think: threading.Lock = field(default_factory=threading.Lock)


_FOR_ANY_RULES = [
    Opponent(name, label, group, disposable=True)
    for name, label, group in [
        ("easy", "Easy", None),
        ("ruthless", "Ruthless", None),
        ("random", "Random", "Chance"),
        ("engine:100ms", "Engine, 0.1 s", _SEARCH),
        ("engine:1000ms", "Engine, 1 s", _SEARCH),
        ("mcts:1000", "MCTS, 1,000", _SEARCH),
        ("mcts:10000", "MCTS, 10,000", _SEARCH),
        ("mcts:100000", "MCTS, 100,000", _SEARCH),
    ]
]
_LEARNERS = {"ppo": "PPO", "zero": "Zero", "zero:100ms": "Zero, 0.1 s"}
_DEPTHS = [
    Opponent(f"minimax:{depth}", f"Minimax {depth}", _MINIMAX, disposable=True)
    for depth in range(1, MAX_DEPTH + 1)
]


class Roster:
    """The built-in agents that work for each of `games`, after the user's `own`."""

    def __init__(
        self, games: Sequence[Game], own: Sequence[str] = (), encoding: str = "onehot"
    ) -> None:
        self.games = list(dict.fromkeys(games))
        self._own: dict[Game, list[Opponent]] = {game: [] for game in self.games}
        self._built_in = {game: list(_built_in(game)) for game in self.games}
        try:
            for name in dict.fromkeys(own):
                self._add_own(name, encoding)
        except BaseException:
            self.close()
            raise

    def opponents(self, game: Game) -> list[Opponent]:
        """For any game: a record may bring rule options that were not offered."""
        own, built_in = self._own.get(game, []), self._built_in.get(game, [])
        taken = {opponent.name for opponent in own}
        rest = [*_FOR_ANY_RULES, *built_in, *_DEPTHS]
        return [*own, *(opponent for opponent in rest if opponent.name not in taken)]

    def opponent(self, game: Game, name: str) -> Opponent:
        offered = {opponent.name: opponent for opponent in self.opponents(game)}
        if name not in offered:
            raise ValueError(
                f"{shown(name)} is not offered for {game}: start the server with --agent to add it"
            )
        return offered[name]

    def close(self) -> None:
        for opponents in self._own.values():
            for opponent in opponents:
                if opponent.made:
                    opponent.made.close()

    def _add_own(self, name: str, encoding: str) -> None:
        """Offer it for the games that it can be made for: a policy usually knows only one."""
        failures = []
        for game, opponents in self._own.items():
            try:
                made = make_agent(name, game, encoding=encoding)
                opponents.append(Opponent(name, name, _OWN, made=made))
            except ValueError as error:
                failures.append(error)
        if len(failures) == len(self.games):
            raise failures[0]


def _built_in(game: Game) -> Iterator[Opponent]:
    # Not made here, because that would build its table for people who never choose it.
    if solves_whole_games(game):
        yield Opponent("perfect", "Perfect", _SEARCH)
    for name, label in _LEARNERS.items():
        with suppress(ValueError, OSError):  # It has no weights for these rules.
            make_agent(name.partition(":")[0], game)
            yield Opponent(name, label, _LEARNED)
