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
    """What `evaluate` returns.

    Attributes:
        settings: All that decides the games.
        results: The match against each opponent, in order.
    """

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
    """Play an agent against each opponent, in seat-swapped pairs from random openings.

    Args:
        agent: An agent's name, a model or its path, a function, or an `Agent`.
        game: A game, or its text such as "awari:seeds=3".
        opponents: An agent, a list, a mapping from names to agents, or text such as
            "easy,minimax:2-6".
        games: An even number of games against each opponent.
        opening_moves: How many random moves begin each pair of games.
        name: What the results call the agent, in place of its own name.
        **options: What all of the arena's functions share. The same `seed` (0) gives the same
            games. `encoding` and `mask_in_observation` say what a plain function is shown.
            `on_illegal` is "forfeit" (the default), "raise" or "random". `store` is a file that
            keeps finished games, so that the same call resumes, and `version` is your label for the
            agents in it. `threads` limits the cores, `ray` is a running cluster's address, and
            `progress` shows a bar on stderr.

    Returns:
        A result for each opponent.

    Raises:
        ValueError: If an argument is out of range, or the store holds another run.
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
