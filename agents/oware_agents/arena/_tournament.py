"""A round robin."""

import itertools
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from oware_agents.arena import _elo
from oware_agents.arena._findings import Findings, write_rows
from oware_agents.arena._ladder import pairings
from oware_agents.arena._lineup import Lineup, line_up
from oware_agents.arena._session import OPENING_MOVES, Options, Session, pairs_in
from oware_agents.arena._store import PathLike
from oware_agents.arena._tables import Table, detail_table, span
from oware_agents.arena._tally import MatchResult
from oware_env._game import Game

_COLUMNS_A_TABLE = 9
_FEWEST_POINTS = 5


@dataclass(frozen=True)
class Standing:
    """One agent over all its games. Ratings are relative to the mean of the field, which is 0."""

    agent: str
    elo: float
    interval: tuple[float, float]
    wins: int
    draws: int
    losses: int
    score: float


@dataclass(frozen=True)
class Tournament(Findings):
    """What `tournament` returns. `results` has an entry for each two agents."""

    standings: tuple[Standing, ...]
    """Strongest first."""

    @property
    def cross_table(self) -> dict[str, dict[str, float]]:
        """`cross_table[a][b]` is a's score against b."""
        scores = {(r.agent, r.opponent): r.score for r in self.results}
        scores |= {(r.opponent, r.agent): 1 - r.score for r in self.results}
        names = [standing.agent for standing in self.standings]
        return {a: {b: scores[a, b] for b in names if b != a} for a in names}

    @property
    def warnings(self) -> list[str]:
        names, scores = [standing.agent for standing in self.standings], self.cross_table
        warnings = super().warnings
        for cut in range(1, len(names)):
            across = (scores[low][high] for high in names[:cut] for low in names[cut:])
            points = round(sum(across) * self.settings["games"], 1)
            if points < _FEWEST_POINTS:
                warnings.append(
                    f"the agents below {names[cut - 1]} took {points:g} points from those above "
                    "them, too few to measure that gap: it may be wider than the intervals say."
                )
        return warnings

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"cross_table": self.cross_table}

    def write_report(self, folder: PathLike) -> Path:
        page = super().write_report(folder)
        rows = [asdict(standing) for standing in self.standings]
        for row in rows:
            row["elo_low"], row["elo_high"] = row.pop("interval")
        write_rows(page.with_name("standings.csv"), rows)
        return page

    def _headline(self) -> str:
        agents, game, games = (self.settings[name] for name in ("agents", "game", "games"))
        return f"Round robin of {len(agents)} at {game}, {games:,} games a match"

    def _remarks(self) -> list[str]:
        return [*super()._remarks(), "Elo is relative to the mean of the field."]

    def _tables(self) -> list[Table]:
        header = "Agent", "Elo", "95% interval", "Wins", "Draws", "Losses", "Score"
        rows = [
            [
                f"{place}. {s.agent}",
                f"{s.elo:+,.0f}",
                span(s.interval, "+,.0f"),
                *(f"{count:,}" for count in (s.wins, s.draws, s.losses)),
                f"{s.score:.3f}",
            ]
            for place, s in enumerate(self.standings, 1)
        ]
        places = {standing.agent: place for place, standing in enumerate(self.standings, 1)}
        matches = [f"{places[r.agent]} v {places[r.opponent]}" for r in self.results]
        details = detail_table(self.results, matches)
        return [Table("Standings", header, rows), *self._cross_tables(), details]

    def _cross_tables(self) -> list[Table]:
        scores = self.cross_table
        placed, tables = list(enumerate(scores, 1)), []
        for start in range(0, len(placed), _COLUMNS_A_TABLE):
            columns = placed[start : start + _COLUMNS_A_TABLE]
            rows = [
                [f"{place}. {a}", *("-" if a == b else f"{scores[a][b]:.2f}" for _, b in columns)]
                for place, a in placed
            ]
            header = "Score against", *(str(place) for place, _ in columns)
            tables.append(Table("Cross-table", header, rows))
        return tables

    def _plots(self) -> dict[str, Any]:
        from oware_agents.arena._plots import cross_plot, standings_plot

        return {"ratings": standings_plot(self), "cross-table": cross_plot(self)}


def tournament(
    agents: Lineup,
    game: Game | str = "oware",
    *,
    games: int = 200,
    opening_moves: int = OPENING_MOVES,
    **options: Unpack[Options],
) -> Tournament:
    """Play `games` games between each two agents, and fit ratings.

    `agents` is a list, a mapping from names to agents, or text such as "easy,minimax:2-6".
    """
    pairs = pairs_in(games)
    with Session(game, opening_moves, options) as session:
        players = line_up(session, agents)
        names = [player.name for player in players]
        if len(players) < 2:
            raise ValueError(f"a tournament needs at least two different agents, not {names}")
        settings = session.start("tournament", agents=names, games=2 * pairs)
        matches = [
            session.match(first, second, json.dumps([first.name, second.name]))
            for first, second in itertools.combinations(players, 2)
        ]
        results = tuple(session.play(dict.fromkeys(matches, pairs)))
    return Tournament(settings, results, _standings(names, results))


def _standings(names: list[str], results: tuple[MatchResult, ...]) -> tuple[Standing, ...]:
    field = np.full(len(names), 1 / len(names))
    elos, margins = _elo.relative_to(field, *_elo.fit(len(names), pairings(names, results)))
    standings = []
    for name, elo, margin in zip(names, elos.tolist(), margins.tolist(), strict=True):
        records = [(r.wins, r.draws, r.losses) for r in results if r.agent == name]
        records += [(r.losses, r.draws, r.wins) for r in results if r.opponent == name]
        wins, draws, losses = map(sum, zip(*records, strict=True))
        score = (wins + draws / 2) / (wins + draws + losses)
        interval = elo - margin, elo + margin
        standings.append(Standing(name, elo, interval, wins, draws, losses, score))
    return tuple(sorted(standings, key=lambda standing: -standing.elo))
