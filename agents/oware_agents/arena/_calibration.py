"""Playing the matches behind a ladder."""

from typing import Unpack

import numpy as np

from oware_agents._players.minimax import MAX_DEPTH
from oware_agents.arena._ladder import Ladder
from oware_agents.arena._play.session import OPENING_MOVES, Options, Session, pairs_in
from oware_agents.arena._results.ladders import LadderMatch, Rung, pairings
from oware_agents.arena._statistics.elo import fit, relative_to
from oware_env import Game
from oware_env._support.checks import whole_number

_REACH = 2  # Each rung plays this many of the rungs below it.
_LAST_CHEAP_DEPTH = 8
_THINNING = 0.65  # A depth costs twice the one before, so deep matches get fewer games.


def build_ladder(
    game: Game | str = "oware",
    *,
    depth: int = 14,
    games: int = 4000,
    opening_moves: int = OPENING_MOVES,
    **options: Unpack[Options],
) -> Ladder:
    """Calibrate `random` and minimax up to `depth`. The defaults give the shipped ladders' rungs.

    Each rung plays `games` games against each of the two below it; past depth 8, each depth plays
    65% as many as the one before.
    """
    depth, pairs = whole_number("depth", depth, 1, MAX_DEPTH), pairs_in(games)
    names = ["random", *(f"minimax:{d}" for d in range(1, depth + 1))]
    with Session(game, opening_moves, options) as session:
        players = [session.player(name) for name in names]
        settings = session.start("ladder", depth=depth, games=2 * pairs)
        wanted = {}
        for rung, player in enumerate(players):
            share = _THINNING ** max(rung - _LAST_CHEAP_DEPTH, 0)
            for lower in players[max(rung - _REACH, 0) : rung]:
                match = session.match(player, lower, f"ladder: {player.name} v {lower.name}")
                wanted[match] = max(round(pairs * share), 1)
        matches = tuple(map(LadderMatch.of, session.play(wanted)))
    anchor = np.eye(len(names))[0]
    elos, margins = relative_to(anchor, *fit(len(names), pairings(names, matches)))
    rungs = tuple(
        Rung(name, float(rung), round(elo, 1), (round(elo - margin, 1), round(elo + margin, 1)))
        for rung, (name, elo, margin) in enumerate(
            zip(names, elos.tolist(), margins.tolist(), strict=True)
        )
    )
    return Ladder(settings, rungs, matches)
