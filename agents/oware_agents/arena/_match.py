"""A match, and the loop that plays a batch of its games."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import add
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from oware_agents.arena._players import Player, preserved_generators
from oware_env import Game, States, View
from oware_env._batch.games import Games
from oware_env._batch.setup import Setup
from oware_env._batch.step import Records, position_of
from oware_env._support.jit import inline, kernel
from oware_env.kernels import next_noise
from oware_env.kernels.arrays import ILLEGAL, Numbers
from oware_env.kernels.bits import (
    Positions,
    ending_of,
    position_at,
    set_position,
    sides_for,
    store,
    turn_of,
)
from oware_env.kernels.rng import RandomBits, hash_sides, random_opening

# Stored as it is, so the byte order is fixed. "Side" 0 is the agent, and side 1 its opponent.
SUMMARY = np.dtype(
    [
        ("fingerprint", "<i8"),  # A hash of the moves.
        ("length", "<i4"),
        ("seat", "u1"),  # The agent's.
        ("ending", "u1"),
        ("agent_seeds", "u1"),
        ("opponent_seeds", "u1"),
    ]
)
Summaries = NDArray[Any]
Moves = NDArray[np.uint8]

AGENT_FORFEITED, OPPONENT_FORFEITED = 100, 101  # Other endings are those of a position.
_OPENING_ATTEMPTS = 10_000

# Given a side, the games that wait for it and their view: its checked actions. ILLEGAL forfeits.
Ask = Callable[[int, Numbers, View], Numbers]

_FIRST_MOVES = 256  # Room for them doubles whenever a game needs more.


@dataclass(frozen=True, eq=False)
class Match:
    """Two players, and all that decides their games: `label` and `seed` key the random numbers."""

    agent: Player
    opponent: Player
    label: str
    seed: int
    opening_moves: int
    starts: States | None = None
    """In place of openings, a position for each game. The agent's seats still alternate."""
    owner: str = ""
    """Tells apart, in a store, the matches of several agents that share their random streams."""

    judged: ClassVar[tuple[int, ...]] = 0, 1
    """The sides whose stored moves can be asked for again."""

    @property
    def stored_as(self) -> str:
        return json.dumps([self.owner, self.label] if self.owner else self.label)

    @property
    def game(self) -> Game:
        return self.agent.agent.game

    @property
    def players(self) -> tuple[Player, Player]:
        return self.agent, self.opponent

    @property
    def is_clocked(self) -> bool:
        return any(player.agent.clocked for player in self.players)

    def keys(self) -> tuple[int, int]:
        """A random key for the openings, and one for the players' streams."""
        digest = hashlib.sha256(json.dumps([self.seed, self.label]).encode()).digest()
        opening_key, stream_key = np.frombuffer(digest, "<i8", 2).tolist()
        return opening_key, stream_key

    def starts_of(self, pairs: range) -> States | None:
        return None if self.starts is None else self.starts[2 * pairs.start : 2 * pairs.stop]

    def prepare(self, boards: "MatchGames") -> list[int]:
        """Let the opponent study the games first. Returns its queries for each, if it asks any."""
        return []


@dataclass
class PlayedBatch:
    """Finished games, from pair `first` on. Each list has the agent first, then its opponent."""

    first: int
    games: Summaries
    moves: bytes = b""
    seconds: list[float] = field(default_factory=lambda: [0.0, 0.0])
    moves_timed: list[int] = field(default_factory=lambda: [0, 0])
    complaints: list[str | None] = field(default_factory=lambda: [None, None])
    replaced: list[int] = field(default_factory=lambda: [0, 0])
    corrections: list[list[int]] = field(default_factory=lambda: [[0, 0], [0, 0]])
    starts: list[str] = field(default_factory=list)
    """Each game's first position, if the match has starts."""
    queries: list[int] = field(default_factory=list)
    """For each game, how many of the agent's moves an adversary asked for."""

    @property
    def pairs(self) -> range:
        return range(self.first, self.first + len(self.games) // 2)


def play_batch(match: Match, pairs: range) -> PlayedBatch:
    boards = opened(match, pairs)
    batch, count = PlayedBatch(pairs.start, boards.summaries), 2 * len(pairs)
    complaints: tuple[dict[int, str], ...] = {}, {}

    def ask(side: int, games: Numbers, view: View) -> Numbers:
        player = match.players[side]
        actions, illegal, seconds = player.choose(view)
        batch.corrections[side] = list(map(add, batch.corrections[side], player.corrections))
        batch.seconds[side] += seconds
        batch.replaced[side] += player.replaced
        batch.moves_timed[side] += len(games)
        complaints[side].update((games[row], reason) for row, reason in illegal.items())
        return actions

    # A player under a clock gets the machine, and its own tables, for one game at a time.
    together = 1 if match.is_clocked else count
    batch.starts = list(map(str, match.starts_of(pairs) or ()))
    with preserved_generators():
        started = time.perf_counter()
        batch.queries = match.prepare(boards)
        batch.seconds[1] += time.perf_counter() - started
        for start in range(0, count, together):
            boards.play(ask, slice(start, start + together))
    batch.complaints = [found[min(found)] if found else None for found in complaints]
    played = np.arange(boards.moves.shape[1]) < boards.summaries["length"][:, None]
    batch.moves = boards.moves[played].tobytes()
    return batch


def opened(match: Match, pairs: range) -> "MatchGames":
    game, length = match.game, match.opening_moves if match.starts is None else 0
    count = 2 * len(pairs)
    summaries, moves = np.zeros(count, SUMMARY), np.zeros((count, length + _FIRST_MOVES), np.uint8)
    positions, rngs = States.initial(game, count).packed.copy(), np.zeros(count, np.int64)
    arrays = summaries, moves, positions, rngs
    if not begin(*arrays, 2 * pairs.start, match.keys(), length, game.rules):
        raise ValueError(
            f"games of {game} are over before {length} random moves: ask for fewer opening moves"
        )
    if starts := match.starts_of(pairs):
        positions[:], summaries["fingerprint"] = starts.packed, starts.keys()
    return MatchGames(game, positions, rngs, summaries, moves)


class MatchGames:
    """A batch of games between two sides, with the moves and a summary of each.

    The summaries say which seat side 0 has, and how many `moves` led to the `positions`.
    """

    def __init__(
        self, game: Game, positions: Positions, rngs: RandomBits, summaries: Summaries, moves: Moves
    ) -> None:
        self.games = Games(Setup(game, Games), len(positions))
        self.games.place(positions, rngs)
        self.summaries, self.moves = summaries, moves

    def play(self, ask: Ask, part: slice = slice(None)) -> None:
        """Finish the games of `part`."""
        chosen, records = np.arange(self.games.count)[part], self.games.records
        while len(chosen := chosen[~records["finished"][chosen]]):
            for side in 0, 1:
                rows = np.empty(len(chosen), np.int64)
                rows = rows[: find_waiting(side, records, self.summaries, chosen, rows)]
                if len(rows):
                    self._advance(side, rows, ask(side, rows, self.games.view(rows)))

    def _advance(self, side: int, rows: Numbers, actions: Numbers) -> None:
        self.games.play(rows, actions)
        records = self.games.records
        longest = note_moves(side, records, self.summaries, self.moves, rows, actions)
        if longest == self.moves.shape[1]:
            self.moves = np.hstack([self.moves, np.zeros_like(self.moves)])


def half_points(games: Summaries) -> NDArray[np.int64]:
    """The agent's 2, 1 or 0 from each game."""
    points = 1 + np.sign(games["agent_seeds"].astype(np.int64) - games["opponent_seeds"])
    points[games["ending"] == AGENT_FORFEITED] = 0
    points[games["ending"] == OPPONENT_FORFEITED] = 2
    return points


@inline
def _note_move(game: Any, action: int) -> None:
    game["length"] += 1
    game["fingerprint"] = hash_sides(action + 1, game["fingerprint"])


@inline
def _draw_chained(streams: RandomBits, index: int) -> int:
    streams[index] = next_noise(streams[index])
    return streams[index]


@kernel
def begin(
    games: Summaries,
    moves: Moves,
    positions: Positions,
    streams: RandomBits,
    first_game: int,
    keys: tuple[int, int],
    length: int,
    rules: int,
) -> bool:
    """Give each game its seat, stream and opening. False if no opening leaves a game to play.

    Games 2k and 2k + 1 share opening k, which is drawn again whenever it would finish the game.
    """
    opening_key, stream_key = keys
    for index in range(len(games)):
        number, start = first_game + index, position_at(positions, index)
        streams[index] = hash_sides(number // 2, opening_key)
        for _ in range(_OPENING_ATTEMPTS):
            opened, played = random_opening(
                start, length, rules, _draw_chained, streams, index, moves[index]
            )
            if played == length:
                break
        else:
            return False
        for action in moves[index, :length]:
            _note_move(games[index], np.int64(action))  # type: ignore[arg-type]
        games[index]["seat"], streams[index] = number % 2, hash_sides(number, stream_key)
        set_position(positions, index, opened)
    return True


@kernel
def find_waiting(
    side: int, records: Records, summaries: Summaries, chosen: Numbers, rows: Numbers
) -> int:
    """Write into `rows` those of the chosen games that wait for `side`, and return how many."""
    count = 0
    for row in chosen:
        record = records[np.uint64(row)]
        mover = turn_of(position_of(record)) ^ summaries[np.uint64(row)].seat
        if mover == side and not record.finished:
            rows[np.uint64(count)] = row
            count += 1
    return count


@kernel
def note_moves(
    side: int, records: Records, summaries: Summaries, moves: Moves, rows: Numbers, actions: Numbers
) -> int:
    """Note the actions that `side` has just played, or its forfeits. Returns the longest length."""
    longest = 0
    for index, row in enumerate(rows):
        summary, position = summaries[np.uint64(row)], position_of(records[np.uint64(row)])
        if actions[index] == ILLEGAL:
            summary.ending = AGENT_FORFEITED + side
            continue
        moves[row, summary.length] = actions[index]
        _note_move(summary, actions[index])
        agent, opponent = sides_for(position, summary.seat)
        summary.agent_seeds, summary.opponent_seeds = store(agent), store(opponent)
        summary.ending = ending_of(position)
        longest = max(longest, summary.length)
    return longest
