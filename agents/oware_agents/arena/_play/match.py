"""Playing a run of pairs of one match, all at once."""

import hashlib
import json
import time
from dataclasses import dataclass, field
from operator import add
from typing import ClassVar

import numpy as np

from oware_agents.arena._play import generators
from oware_agents.arena._play.kernels import SUMMARY, Summaries, begin
from oware_agents.arena._play.loop import MatchGames
from oware_agents.arena._play.players import Player
from oware_env import Game, States, View
from oware_env.kernels.arrays import Numbers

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
    """Tells apart, in a store, the matches of several agents that meet the same chance."""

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
        """One word for the openings, and one for the players' noise."""
        digest = hashlib.sha256(json.dumps([self.seed, self.label]).encode()).digest()
        opening_key, stream_key = np.frombuffer(digest, "<i8", 2).tolist()
        return opening_key, stream_key

    def starts_of(self, pairs: range) -> States | None:
        return self.starts and self.starts[2 * pairs.start : 2 * pairs.stop]

    def prepare(self, boards: MatchGames) -> None:
        """Let a player study the games before they are played."""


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
    with generators.preserved():
        started = time.perf_counter()
        match.prepare(boards)
        batch.seconds[1] += time.perf_counter() - started
        for start in range(0, count, together):
            boards.play(ask, slice(start, start + together))
    batch.complaints = [found[min(found)] if found else None for found in complaints]
    played = np.arange(boards.moves.shape[1]) < boards.summaries["length"][:, None]
    batch.moves = boards.moves[played].tobytes()
    return batch


def opened(match: Match, pairs: range) -> MatchGames:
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
