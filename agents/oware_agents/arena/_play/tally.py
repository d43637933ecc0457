"""What a match came to, added up batch by batch in memory that does not grow."""

import sqlite3
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from oware_agents.arena._play.kernels import AGENT_FORFEITED, OPPONENT_FORFEITED, Summaries
from oware_agents.arena._play.match import Match, PlayedBatch
from oware_agents.arena._results.match import FORFEIT, MatchResult, SeatResult
from oware_agents.arena._statistics.scores import mean_score, score_interval
from oware_env import Termination
from oware_env.kernels import bits

_FORFEITS = AGENT_FORFEITED, OPPONENT_FORFEITED
_ENDINGS = {getattr(bits, reason.name): reason.value for reason in Termination}
_ENDINGS |= dict.fromkeys(_FORFEITS, FORFEIT)


def half_points(games: Summaries) -> NDArray[np.int64]:
    """The agent's 2, 1 or 0 from each game."""
    points = 1 + np.sign(games["agent_seeds"].astype(np.int64) - games["opponent_seeds"])
    points[games["ending"] == AGENT_FORFEITED] = 0
    points[games["ending"] == OPPONENT_FORFEITED] = 2
    return points


class Fingerprints:
    """Counts distinct games exactly, in a temporary database that spills to disk."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE seen (tally, game, PRIMARY KEY (tally, game)) WITHOUT ROWID")

    def count_new(self, tally: int, games: Summaries) -> int:
        rows = ((tally, game) for game in np.sort(games["fingerprint"]).tolist())
        return self._db.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", rows).rowcount

    def close(self) -> None:
        self._db.close()


class Tally:
    """The batches may come in any order."""

    def __init__(self, match: Match, fingerprints: Fingerprints) -> None:
        self._match, self._fingerprints = match, fingerprints
        self._pairs = np.zeros(5, np.int64)
        self._by_seat = np.zeros((2, 3), np.int64)
        self._endings: Counter[int] = Counter()
        self._margin = self._length = self._distinct = 0
        self._seconds, self._moves_timed = np.zeros(2), np.zeros(2, np.int64)
        self._corrections = np.zeros((2, 2), np.int64)
        self._replaced = np.zeros(2, np.int64)
        self.unchecked_games = 0
        self._complaints: dict[int, tuple[int, str]] = {}

    @property
    def pairs_played(self) -> int:
        return int(self._pairs.sum())

    def add(self, batch: PlayedBatch) -> None:
        games = batch.games
        points = half_points(games).reshape(-1, 2)
        self._pairs += np.bincount(points.sum(axis=1), minlength=5)
        self._by_seat += [np.bincount(seat, minlength=3) for seat in points.T]
        self._endings.update(games["ending"].tolist())
        complete = games[~np.isin(games["ending"], _FORFEITS)]
        self._margin += int(complete["agent_seeds"].sum()) - int(complete["opponent_seeds"].sum())
        self._length += int(games["length"].sum())
        self._distinct += self._fingerprints.count_new(id(self), games)
        self._seconds += batch.seconds
        self._replaced += batch.replaced
        self._corrections += batch.corrections
        self._moves_timed += batch.moves_timed
        for side, complaint in enumerate(batch.complaints):
            if complaint is not None:
                found = batch.first, complaint
                self._complaints[side] = min(found, self._complaints.get(side, found))

    def result(self) -> MatchResult:
        games, pairs = 2 * self.pairs_played, tuple(self._pairs.tolist())
        total, first, second = map(_seat_result, (self._by_seat.sum(axis=0), *self._by_seat))
        illegal = [self._endings[code] for code in _FORFEITS]
        complaints = [self._complaints.get(side, (0, None))[1] for side in (0, 1)]
        seconds = (self._seconds / np.maximum(self._moves_timed, 1)).tolist()
        shares = [
            illegal / moves if moves else None for illegal, moves in self._corrections.tolist()
        ]
        endings: Counter[str] = Counter()
        for code, count in sorted(self._endings.items()):
            endings[_ENDINGS[code]] += count
        return MatchResult(
            agent=self._match.agent.name,
            opponent=self._match.opponent.name,
            games=games,
            wins=total.wins,
            draws=total.draws,
            losses=total.losses,
            score=mean_score(pairs),
            interval=score_interval(pairs),
            pairs=pairs,
            seats=(first, second),
            mean_margin=self._margin / (games - sum(illegal)) if games > sum(illegal) else None,
            mean_length=self._length / games,
            endings=dict(endings.most_common()),
            distinct_games=self._distinct,
            illegal_moves=illegal[0],
            opponent_illegal_moves=illegal[1],
            first_illegal_move=complaints[0],
            opponent_first_illegal_move=complaints[1],
            seconds_per_move=seconds[0],
            opponent_seconds_per_move=seconds[1],
            unmasked_illegal=shares[0],
            opponent_unmasked_illegal=shares[1],
            unchecked_games=self.unchecked_games,
            replaced_moves=int(self._replaced[0]),
            opponent_replaced_moves=int(self._replaced[1]),
        )


def _seat_result(counts: NDArray[np.int64]) -> SeatResult:
    losses, draws, wins = counts.tolist()
    return SeatResult(wins, draws, losses, (wins + draws / 2) / (wins + draws + losses))
