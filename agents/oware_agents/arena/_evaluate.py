"""One agent against a list of opponents."""

from typing import Unpack

from oware_agents.arena._play.lineup import Lineup, line_up
from oware_agents.arena._play.session import OPENING_MOVES, Options, Session, pairs_in
from oware_agents.arena._reports import Reported
from oware_agents.arena._results import findings
from oware_env import Game
from oware_env._support.plugins import AgentLike


class Evaluation(Reported, findings.Evaluation):
    """What `evaluate` returns."""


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
