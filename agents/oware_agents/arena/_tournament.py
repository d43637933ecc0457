"""A round robin."""

import itertools
import json
from typing import Unpack

import numpy as np

from oware_agents.arena._play.lineup import Lineup, line_up
from oware_agents.arena._play.session import OPENING_MOVES, Options, Session, pairs_in
from oware_agents.arena._reports import Reported
from oware_agents.arena._results import standings
from oware_agents.arena._results.ladder import pairings
from oware_agents.arena._results.match import MatchResult
from oware_agents.arena._results.standings import Standing
from oware_agents.arena._statistics.elo import fit, relative_to
from oware_env import Game


class Tournament(Reported, standings.Tournament):
    """What `tournament` returns."""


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
    elos, margins = relative_to(field, *fit(len(names), pairings(names, results)))
    rows = []
    for name, elo, margin in zip(names, elos.tolist(), margins.tolist(), strict=True):
        records = [(r.wins, r.draws, r.losses) for r in results if r.agent == name]
        records += [(r.losses, r.draws, r.wins) for r in results if r.opponent == name]
        wins, draws, losses = map(sum, zip(*records, strict=True))
        score = (wins + draws / 2) / (wins + draws + losses)
        interval = elo - margin, elo + margin
        rows.append(Standing(name, elo, interval, wins, draws, losses, score))
    return tuple(sorted(rows, key=lambda standing: -standing.elo))
