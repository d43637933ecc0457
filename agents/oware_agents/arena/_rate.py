"""An agent's rating on a ladder."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from oware_agents.arena._ladder import Ladder, resolve_ladder
from oware_agents.arena._play.players import Player
from oware_agents.arena._play.session import Options, Session, pairs_in
from oware_agents.arena._reports import Reported
from oware_agents.arena._results import rating
from oware_agents.arena._results.estimates import Elo
from oware_agents.arena._results.ladder import by_depth, margin_of
from oware_agents.arena._results.match import MatchResult
from oware_agents.arena._results.rungs import FAMILIES, family_of, no_engine_family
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
    shared among the five rungs around that level, or on a wide ladder among five of each family.
    """
    pairs, ladder = pairs_in(games), resolve_ladder(game, ladder)
    with Session(game, ladder.settings["opening_moves"], options) as session:
        player, rater = session.player(agent, name), Rater(session, ladder, pairs)
        settings = session.start("rate", agent=player.name, ladder=ladder.edition, games=2 * pairs)
        return rater.rate(player, settings)


class Rater:
    """A ladder's rungs as the players of a session that has yet to start."""

    def __init__(self, session: Session, ladder: Ladder, pairs: int) -> None:
        self._session, self._ladder = session, ladder
        families = [family_of(rung.name) for rung in ladder.rungs]
        self._rungs = {n: session.player(ladder.rungs[n].name) for n, f in enumerate(families) if f}
        self._families = {
            family: [n for n in self._rungs if families[n] == family]
            for family in FAMILIES
            if family in families
        }
        if pairs < len(self._families):
            raise ValueError(f"games must be at least {2 * len(self._families)}, a pair a family")
        self._pairs = _shared_out(pairs, list(self._families))

    def rate(self, player: Player, settings: dict[str, Any], owner: str = "") -> Rating:
        ladder = self._ladder
        parts = {family: self._meet(player, family, owner) for family in self._families}
        played = {n: result for part in parts.values() for n, result in part.items()}
        groups = [family for family, part in parts.items() for _ in part] if ladder.is_wide else []
        performance = self._performance(played, groups)
        apart = {family: self._performance(parts[family]) for family in dict.fromkeys(groups)}
        if no_engine_family(ladder.game):
            apart.pop("engine", None)
        ends = performance.interval
        least, most = (None if end is None else ladder.depth_of(end) for end in ends)
        return Rating(
            settings,
            tuple(played.values()),
            elo=performance.elo,
            interval=ends,
            anchored_interval=_anchored(performance, ladder, list(played)),
            depth=None if None in ends else ladder.depth_of(performance.elo),
            depth_interval=(least, most),
            rung_elos=tuple(rung.elo for rung in by_depth(ladder)),
            expected_scores=tuple(performance.expected(performance.elo).tolist()),
            opponent_elos=tuple(ladder.rungs[n].elo for n in played),
            misfit=performance.misfit,
            families={family: Elo(found.elo, found.interval) for family, found in apart.items()},
        )

    def _meet(self, player: Player, family: str, owner: str) -> dict[int, MatchResult]:
        """The results against the family's rungs near the player's level, by rung."""
        session, members = self._session, self._families[family]

        def play(stage: str, plan: Mapping[int, int]) -> list[MatchResult]:
            rungs = {self._rungs[members[place]]: pairs for place, pairs in plan.items()}
            matches = (session.match(player, r, f"{stage}: {r.name}", owner=owner) for r in rungs)
            return session.play(dict(zip(matches, rungs.values(), strict=True)))

        elos = [self._ladder.rungs[n].elo for n in members]
        plan = choose_rungs(
            elos, self._pairs[family], lambda n, count: play("scout", {n: count})[0].pairs
        )
        return dict(zip((members[place] for place in plan), play("rate", plan), strict=True))

    def _performance(
        self, played: dict[int, MatchResult], groups: Sequence[str] = ()
    ) -> Performance:
        elos = [self._ladder.rungs[n].elo for n in played]
        return Performance(elos, [result.pairs for result in played.values()], groups)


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
    return dict(sorted(_shared_out(pairs, near).items()))


def _shared_out(pairs: int, among: list[Any]) -> dict[Any, int]:
    each, spare = divmod(pairs, len(among))
    return {taker: each + (place < spare) for place, taker in enumerate(among)}


def _anchored(
    performance: Performance, ladder: Ladder, played: list[int]
) -> tuple[float | None, float | None]:
    weights = np.zeros(len(ladder.rungs))
    weights[played] = performance.influence()
    weights[0] -= 1
    elo, margin = performance.elo, margin_of(ladder, weights)
    low, high = performance.interval
    return (
        None if low is None else elo - math.hypot(elo - low, margin),
        None if high is None else elo + math.hypot(high - elo, margin),
    )
