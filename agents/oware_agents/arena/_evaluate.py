"""One agent against a list of opponents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

from oware_agents.arena._results import (
    Findings,
    MatchResult,
    SeatResult,
    detail_tables,
    openings_remark,
    score_cells,
)
from oware_agents.arena._session import OPENING_MOVES, Lineup, Options, Session, line_up, pairs_in
from oware_agents.arena._text import Page, Table
from oware_env import Game
from oware_env._support.plugins import AgentLike


@dataclass(frozen=True)
class Evaluation(Findings):
    """`results` has an entry for each opponent, in order."""

    def _page(self) -> Page:
        headline = "{agent} at {game}, {games:,} games against each opponent".format_map(
            self.settings
        )
        return Page(
            headline,
            [openings_remark(self)],
            [_score_table(self.results), *detail_tables(self.results)],
        )


def evaluate(
    agent: AgentLike,
    game: Game | str = "oware",
    opponents: Lineup = "minimax:1-6",
    *,
    games: int = 400,
    opening_moves: int = OPENING_MOVES,
    name: str | None = None,
    **options: Unpack[Options],
) -> Evaluation:
    """Play `games` games against each opponent, in seat-swapped pairs from random openings.

    `opponents` is an agent, a list of them, a mapping from names to agents, or text such as
    "easy,minimax:2-6". `name` is what the results call the agent.
    """
    pairs = pairs_in(games)
    with Session(game, opening_moves, options) as session:
        player, others = session.player(agent, name), line_up(session, opponents)
        if not others:
            raise ValueError("there must be at least one opponent, such as minimax:4")
        names = [other.name for other in others]
        settings = session.start("evaluate", agent=player.name, opponents=names, games=2 * pairs)
        matches = [session.match(player, other, other.name) for other in others]
        return Evaluation(settings, tuple(session.play(dict.fromkeys(matches, pairs))))


def _score_table(results: Sequence[MatchResult]) -> Table:
    header = "Opponent", "Wins", "Draws", "Losses", "Score", "95% interval", "As first", "As second"
    rows = [
        [
            result.opponent,
            *score_cells(result, result.interval),
            *(_seat(seat, brief=result.games >= 20_000) for seat in result.seats),
        ]
        for result in results
    ]
    return Table("Scores", header, rows)


def _seat(seat: SeatResult, brief: bool) -> str:
    return f"{seat.score:.3f}" if brief else f"{seat.wins}-{seat.draws}-{seat.losses}"
