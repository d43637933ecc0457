"""Playing a run of pairs of one match, all at once."""

import hashlib
import json
from dataclasses import dataclass, field

import numpy as np

from oware_agents.arena import _generators, _kernels
from oware_agents.arena._kernels import AGENT_FORFEITED, GAME, OPPONENT_FORFEITED, Games, Moves
from oware_agents.arena._players import ILLEGAL, Player
from oware_env._game import Game, Oware
from oware_env._history import History
from oware_env._kernels.bits import new_positions, set_position, unpack_position
from oware_env._kernels.chance import Words
from oware_env._state import State


@dataclass(frozen=True, eq=False)
class Match:
    """Two players, and all that decides their games: `label` and `seed` key the random numbers."""

    agent: Player
    opponent: Player
    label: str
    seed: int
    opening_moves: int

    @property
    def game(self) -> Game:
        return self.agent.agent.game

    @property
    def players(self) -> tuple[Player, Player]:
        return self.agent, self.opponent

    @property
    def is_clocked(self) -> bool:
        return self.agent.is_clocked or self.opponent.is_clocked

    def keys(self) -> tuple[int, int]:
        """One word for the openings, and one for the players' noise."""
        digest = hashlib.sha256(json.dumps([self.seed, self.label]).encode()).digest()
        opening_key, stream_key = np.frombuffer(digest, "<i8", 2).tolist()
        return opening_key, stream_key


@dataclass
class Batch:
    """Finished games, from pair `first` on. Each list has the agent first, then its opponent."""

    first: int
    games: Games
    moves: bytes = b""
    seconds: list[float] = field(default_factory=lambda: [0.0, 0.0])
    moves_timed: list[int] = field(default_factory=lambda: [0, 0])
    complaints: list[str | None] = field(default_factory=lambda: [None, None])

    @property
    def pairs(self) -> range:
        return range(self.first, self.first + len(self.games) // 2)


def play_batch(match: Match, pairs: range) -> Batch:
    with _generators.preserved():
        return _Boards(match, pairs).play()


class _Boards:
    def __init__(self, match: Match, pairs: range) -> None:
        count, game = 2 * len(pairs), match.game
        self._match, self._rules = match, game._rules
        self._batch = Batch(pairs.start, np.zeros(count, GAME))
        self._games = self._batch.games
        self._moves: Moves = np.zeros((count, match.opening_moves + 256), np.uint8)
        self._positions = new_positions(count)
        self._streams = np.empty(count, np.int64)
        self._first_forfeit = [count, count]
        boards = self._games, self._moves, self._positions, self._streams
        opening = game.initial_state()._position, match.opening_moves, self._rules
        if not _kernels.begin(*boards, 2 * pairs.start, match.keys(), *opening):
            raise ValueError(
                f"games of {game} are over before {match.opening_moves} random moves: "
                "ask for fewer opening moves"
            )
        endless = isinstance(game, Oware) and game.quiet_limit is None
        self._histories = [History(self._state(n)) for n in range(count)] if endless else None

    def play(self) -> Batch:
        count = len(self._games)
        # A player under a clock gets the machine, and its own tables, for one game at a time.
        together = 1 if self._match.is_clocked else count
        for start in range(0, count, together):
            part = slice(start, start + together)
            while self._take_turn(0, part) + self._take_turn(1, part):
                pass
        played = np.arange(self._moves.shape[1]) < self._games["length"][:, None]
        self._batch.moves = self._moves[played].tobytes()
        return self._batch

    def _take_turn(self, side: int, part: slice) -> int:
        """Move in every game of `part` that waits for `side`, and return how many did."""
        games = self._games[part]
        indices, noise = np.empty((2, len(games)), np.int64)
        boards = games, self._positions[part], self._streams[part]
        if not (count := _kernels.waiting_for(side, *boards, indices, noise)):
            return 0
        indices = indices[:count] + part.start
        player = self._match.players[side]
        actions, illegal, seconds = player.choose(self._positions[indices], noise[:count])
        self._batch.seconds[side] += seconds
        self._batch.moves_timed[side] += count
        if illegal:
            for n, answer in illegal.items():
                self._forfeit(side, indices[n], answer)
            indices, actions = indices[actions != ILLEGAL], actions[actions != ILLEGAL]
        if games["length"].max() == self._moves.shape[1]:
            self._moves = np.hstack([self._moves, np.zeros_like(self._moves)])
        _kernels.advance(self._games, self._moves, self._positions, indices, actions, self._rules)
        self._end_repetitions(indices)
        return count

    def _forfeit(self, side: int, index: int, answer: object) -> None:
        self._games["ending"][index] = (AGENT_FORFEITED, OPPONENT_FORFEITED)[side]
        if index < self._first_forfeit[side]:
            self._first_forfeit[side] = index
            player = self._match.players[side]
            self._batch.complaints[side] = player.complaint(self._positions[index], answer)

    def _state(self, index: int) -> State:
        return self._match.game._state(unpack_position(self._positions[index]))

    def _end_repetitions(self, indices: Words) -> None:
        """Without a quiet limit, only this rule keeps two players from circling for ever."""
        if self._histories is None:
            return
        for index in indices.tolist():
            position = self._histories[index].visit(self._state(index))._position
            set_position(self._positions, index, position)
            _kernels.note_position(self._games[index], position)
