"""A sequential test of which of two agents is stronger."""

import math
from collections.abc import Iterator
from typing import Unpack

from oware_agents.arena._play.lineup import told_apart
from oware_agents.arena._play.session import OPENING_MOVES, Options, Session, pairs_in
from oware_agents.arena._reports import Reported
from oware_agents.arena._results import findings
from oware_agents.arena._results.findings import Verdict
from oware_agents.arena._statistics.scores import (
    PairCounts,
    elo_lead,
    expected_score,
    running_interval,
)
from oware_env import Game
from oware_env._support.checks import real_number
from oware_env._support.plugins import AgentLike

_FIRST_LOOK = 10
_GROWTH = 1.15


class Comparison(Reported, findings.Comparison):
    """What `compare` returns."""


def compare(
    first: AgentLike,
    second: AgentLike,
    game: Game | str = "oware",
    *,
    margin: float = 20,
    error_rate: float = 0.05,
    max_games: int = 20_000,
    opening_moves: int = OPENING_MOVES,
    **options: Unpack[Options],
) -> Comparison:
    """Play until it is clear which agent is stronger, or that they are within `margin` Elo.

    Whatever their true strengths, the chance of a false verdict is at most `error_rate`.
    """
    most_pairs, margin = pairs_in(max_games, "max_games"), real_number("margin", margin, 0)
    if not 0 < (error_rate := real_number("error_rate", error_rate)) <= 0.5:
        raise ValueError(f"error_rate must be above 0 and at most 0.5, not {error_rate}")
    with Session(game, opening_moves, options) as session:
        one, other = told_apart([session.player(first), session.player(second)])
        test = {"margin": margin, "error_rate": error_rate, "max_games": 2 * most_pairs}
        settings = session.start("compare", first=one.name, second=other.name, **test)
        match = session.match(one, other, f"compare: {other.name}")
        for pairs in looks(most_pairs):
            (result,) = session.play({match: pairs})
            verdict, (low, high) = judge(result.pairs, margin, error_rate)
            if verdict != "undecided":
                break
    return Comparison(settings, (result,), verdict, (low, high), (elo_lead(low), elo_lead(high)))


def looks(most_pairs: int) -> Iterator[int]:
    """The numbers of pairs after which to judge: fixed, so that no run stops sooner by chance."""
    pairs = _FIRST_LOOK
    while pairs < most_pairs:
        yield pairs
        pairs = math.ceil(pairs * _GROWTH)
    yield most_pairs


def judge(
    counts: PairCounts, margin: float, error_rate: float
) -> tuple[Verdict, tuple[float, float]]:
    low, high = interval = running_interval(counts, error_rate)
    if low > 0.5:
        return "first", interval
    if high < 0.5:
        return "second", interval
    even = expected_score(-margin) < low and high < expected_score(margin)
    return "even" if even else "undecided", interval
