"""An agent's rating on a ladder."""

import math
from collections.abc import Callable, Mapping
from typing import Unpack

import numpy as np

from oware_agents.arena._ladder import Ladder, resolve_ladder
from oware_agents.arena._play.session import Options, Session, pairs_in
from oware_agents.arena._reports import Reported
from oware_agents.arena._results import rating
from oware_agents.arena._results.match import MatchResult
from oware_agents.arena._statistics.elo import Performance
from oware_agents.arena._statistics.scores import PairCounts
from oware_env import Game
from oware_env._support.files import PathLike
from oware_env._support.plugins import AgentLike

_FIRST_RUNG = 3
_LONGEST_CLIMB = 4  # Deep rungs are slow, so scouting reaches them only by beating others.
_REACH = 2


class Rating(Reported, rating.Rating):
    """What `rate` returns."""


def rate(
    agent: AgentLike,
    game: Game | str = "oware",
    *,
    games: int = 1000,
    ladder: Ladder | PathLike | None = None,
    name: str | None = None,
    **options: Unpack[Options],
) -> Rating:
    """Rate an agent on the game's ladder, or on `ladder`: one of your own, or its file.

    A few scouting games find the agent's level and are set aside. `games` fresh games are then
    shared among the five rungs around that level.
    """
    pairs, ladder = pairs_in(games), resolve_ladder(game, ladder)
    elos = [rung.elo for rung in ladder.rungs]
    with Session(game, ladder.settings["opening_moves"], options) as session:
        player = session.player(agent, name)
        rungs = [session.player(rung.name) for rung in ladder.rungs]
        settings = session.start("rate", agent=player.name, ladder=ladder.edition, games=2 * pairs)

        def play(stage: str, plan: Mapping[int, int]) -> list[MatchResult]:
            labels = {n: f"{stage}: {rungs[n].name}" for n in plan}
            return session.play({session.match(player, rungs[n], labels[n]): plan[n] for n in plan})

        plan = choose_rungs(elos, pairs, lambda n, count: play("scout", {n: count})[0].pairs)
        results = tuple(play("rate", plan))
    performance = Performance([elos[n] for n in plan], [result.pairs for result in results])
    least, most = (None if end is None else ladder.depth_of(end) for end in performance.interval)
    return Rating(
        settings,
        results,
        elo=performance.elo,
        interval=performance.interval,
        anchored_interval=_anchored(performance, ladder, list(plan)),
        depth=None if None in performance.interval else ladder.depth_of(performance.elo),
        depth_interval=(least, most),
        rung_elos=tuple(elos),
        expected_scores=tuple(performance.expected(performance.elo).tolist()),
    )


def choose_rungs(
    elos: list[float], pairs: int, scout: Callable[[int, int], PairCounts]
) -> dict[int, int]:
    """Share `pairs` among the rungs around the agent's level, which `scout(rung, pairs)` finds."""
    seen: dict[int, PairCounts] = {}
    rung = min(_FIRST_RUNG, len(elos) - 1)
    while rung not in seen:
        seen[rung] = scout(rung, min(max(pairs // 20, 4), 25))
        guess = Performance([elos[n] for n in seen], list(seen.values()))
        if None in guess.interval:
            target = len(elos) - 1 if guess.interval[1] is None else 0
        else:
            target = int(np.argmin(np.abs(np.subtract(elos, guess.elo))))
        rung = min(target, max(seen) + _LONGEST_CLIMB)
    near = [n for n in range(len(elos)) if abs(n - rung) <= _REACH]
    near = sorted(near, key=lambda n: abs(n - rung))[:pairs]
    shares = {n: pairs // len(near) + (place < pairs % len(near)) for place, n in enumerate(near)}
    return dict(sorted(shares.items()))


def _anchored(
    performance: Performance, ladder: Ladder, played: list[int]
) -> tuple[float | None, float | None]:
    weights = np.zeros(len(ladder.rungs))
    weights[played] = performance.influence()
    weights[0] -= 1
    elo, margin = performance.elo, ladder._margin(weights)
    low, high = performance.interval
    return (
        None if low is None else elo - math.hypot(elo - low, margin),
        None if high is None else elo + math.hypot(high - elo, margin),
    )
