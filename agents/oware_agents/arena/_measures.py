"""The measures of a scorecard, each of which plays one agent at a time."""

import copy
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from oware_agents._players.perfect import Perfect
from oware_agents._search import ends_on_repetition
from oware_agents._solver.solver import OutOfReachError, reach_of, solves_quickly
from oware_agents.arena._adversary import Adversary, BestResponseMatch, ask
from oware_agents.arena._estimates import Estimate, share_estimate
from oware_agents.arena._judge import ESTIMATE_NODES, Judge
from oware_agents.arena._ladder import Ladder, load_ladder, no_engine_family
from oware_agents.arena._match import PlayedBatch, half_points
from oware_agents.arena._players import Player, preserved_generators
from oware_agents.arena._rate import Rater, usual_pairs
from oware_agents.arena._results import MatchResult
from oware_agents.arena._session import Session
from oware_agents.arena._starts import starts_for, table_seeds_for
from oware_agents.arena._statistics import median_of
from oware_agents.arena._store import records_of
from oware_env import Batch, Game, Oware, States, make_agent, records
from oware_env.kernels.arrays import ILLEGAL, Numbers
from oware_env.kernels.rng import new_streams

_TRIAL_POSITIONS = 200


@dataclass
class Measured:
    """What the measures have found of one agent."""

    estimates: dict[str, Estimate] = field(default_factory=dict)
    """By the keys of `Scorecard.figure`. A method's are the means of these."""
    fields: dict[str, Any] = field(default_factory=dict)
    """The other fields of its Scorecard."""
    results: list[MatchResult] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)


class Measure(Protocol):
    """Made before the session starts, since it adds players. Raises OutOfReachError if it is."""

    settings: dict[str, Any]

    def games_for(self, player: Player) -> int:
        """How many games `take` will play."""

    def take(self, player: Player, found: Measured) -> None:
        """Add the player's figures to `found`, or raise OutOfReachError."""


class Ratings:
    """Elo on the wide ladder, overall and against each family."""

    def __init__(
        self, session: Session, ladder: Ladder | None, pairs: int | None, players: Sequence[Player]
    ) -> None:
        self.ladder = ladder or load_ladder(session.game, wide=True)
        self._rater = Rater(session, self.ladder)
        self._pairs = {player: pairs or usual_pairs(player.agent) for player in players}
        most = max(self._pairs.values())
        self.settings: dict[str, Any] = self._rater.settings | {"games": 2 * most}
        if fewer := {player.name: 2 * n for player, n in self._pairs.items() if n < most}:
            self.settings["fewer_games"] = fewer

    def games_for(self, player: Player) -> int:
        return self._rater.games_for(self._pairs[player])

    def take(self, player: Player, found: Measured) -> None:
        rated = self._rater.rate(player, self._pairs[player], owner=player.name)
        found.estimates |= rated.estimates
        found.results += rated.results
        endings = sum((Counter(result.endings) for result in rated.results), Counter[str]())
        depths, elo = self._rater.families["minimax"], rated.estimates["minimax"]
        found.fields |= {
            "misfit": rated.misfit,
            "endings": {way: count / endings.total() for way, count in endings.most_common()},
            "scores": {result.opponent: result.score for result in rated.results},
        }
        if None not in elo.interval:
            expected = depths.expected(elo.value).tolist()
            found.fields["expected_scores"] = dict(zip(depths.names, expected, strict=True))
        if reason := no_engine_family(self.ladder.game):
            found.left_out["engine"] = reason


class Conversion:
    """The share of won starts that an agent wins against perfect play, and its mistakes there."""

    def __init__(self, session: Session) -> None:
        self._session, game = session, session.game
        self._starts, self.settings = _won_starts(game)
        self._defender = session.player(_perfect(game), "perfect")
        self._judge = Judge(game, table_seeds_for(game), ESTIMATE_NODES)

    def games_for(self, player: Player) -> int:
        return len(self._starts)

    def take(self, player: Player, found: Measured) -> None:
        session, starts = self._session, self._starts
        match = session.match(player, self._defender, "convert", starts=starts, owner=player.name)
        result, batches = session.play_whole(match, len(starts) // 2)
        found.results.append(result)
        found.estimates["conversion"] = share_estimate("won starts", _points(batches) == 2)

        games = _records(session, result, batches)
        states, moves = zip(*(_own_moves(game, n % 2) for n, game in enumerate(games)), strict=True)
        verdicts = self._judge.verdicts(States.concatenate(states), np.concatenate(moves))
        game_of_move = np.repeat(np.arange(len(games)), [len(each) for each in states])
        critical = np.bincount(game_of_move, verdicts.critical, len(games))
        mistakes = np.bincount(game_of_move, verdicts.mistaken, len(games))
        if critical.any():
            found.estimates["mistakes"] = share_estimate("won starts", mistakes, critical)
        else:
            found.left_out["mistakes"] = f"{player.name} met no critical position"


class Exploitation:
    """How often a best-response search beats an agent, and how many queries that takes."""

    def __init__(self, session: Session, pairs: int, budget: int) -> None:
        self._session, self._budget, game = session, budget, session.game
        if ends_on_repetition(game):
            raise OutOfReachError("the adversary does not follow the repetition rule")
        # Oware's solved positions are only endgames, so its adversary must win a whole game.
        if isinstance(game, Oware) and not solves_quickly(game):
            self._starts, self.settings = None, dict[str, Any]()
            self._pairs, usual = pairs, make_agent("positional:2", game)
        else:
            self._starts, self.settings = _won_starts(game)
            self._pairs, usual = min(pairs, len(self._starts) // 2), _perfect(game)
        self._adversary = session.player(Adversary(usual))
        self.settings |= {"starts": 2 * self._pairs, "budget": budget}
        self.settings["searched_from"] = "openings" if self._starts is None else "won starts"

    def games_for(self, player: Player) -> int:
        return 0 if player.agent.remembers or player.agent.clocked else 2 * self._pairs

    def take(self, player: Player, found: Measured) -> None:
        session, player = self._session, _searchable(player)
        terms = {"starts": self._starts, "budget": self._budget, "owner": player.name}
        match = session.match(player, self._adversary, "exploit", BestResponseMatch, **terms)
        result, batches = session.play_whole(match, self._pairs)
        found.results.append(result)
        if self._starts is None:  # The two games of a pair share their opening.
            beaten = _points(batches) == 0
            by_pair = beaten.reshape(-1, 2).sum(1)
            found.estimates["exploited"] = share_estimate("searched", by_pair, 2)
        else:
            beaten = _points(batches) < 2
            found.estimates["exploited"] = share_estimate("searched", beaten)

        games = _records(session, result, batches)
        lines = [(games[n], n % 2) for n in np.flatnonzero(beaten).tolist()]
        found.fields["exploits"] = tuple(records.dumps([game]) for game, _ in lines)
        found.fields["repeatable"] = sum(_repeats(player, game, seat) for game, seat in lines)
        if all(batch.queries for batch in batches):
            spent = np.concatenate([batch.queries for batch in batches])
            found.fields["queries"] = median_of(np.where(beaten, spent, math.inf), self._budget)
        else:
            found.left_out["queries"] = "the store is from a release that did not count them"


def _perfect(game: Game) -> Perfect:
    return Perfect(game, table_seeds=table_seeds_for(game))


def _won_starts(game: Game) -> tuple[States, dict[str, Any]]:
    """The starts, and the setting that names them."""
    reach_of(game, None)  # Raises if the game has no exact values.
    starts = starts_for(game)
    return starts.states, {"won_starts": starts.edition}


def _points(batches: list[PlayedBatch]) -> Numbers:
    return np.concatenate([half_points(batch.games) for batch in batches])


def _records(
    session: Session, result: MatchResult, batches: list[PlayedBatch]
) -> list[records.Record]:
    names = [result.agent, result.opponent]
    return [game for batch in batches for game in records_of(session.settings, names, batch)]


def _own_moves(game: records.Record, seat: int) -> tuple[States, Any]:
    """The positions in which that seat chose a move, and the moves. A forfeit is ILLEGAL."""
    opening, moves = int(game.tags["OpeningMoves"]), [*game.moves, ILLEGAL]
    states = States(game.states()[opening:], game.game)
    own = (states.turns == seat) & ~states.over
    return states[own], np.array(moves[opening:])[own]


def _searchable(player: Player) -> Player:
    """The player as a search must ask it, or OutOfReachError."""
    if player.agent.remembers:
        raise OutOfReachError(f"{player.name} keeps memory, which a search cannot branch")
    if player.agent.clocked:
        raise OutOfReachError(
            f"{player.name} thinks under a clock, and so need not answer alike twice"
        )
    player = copy.copy(player)
    player.seeds_each_move = True  # The search and the game ask in different batches.
    batch = Batch(player.agent.game, _TRIAL_POSITIONS, opening_moves=6)
    batch.reset(seed=0)
    with preserved_generators():
        one, other = (ask(player, batch.states, new_streams(0, len(batch))) for _ in range(2))
    if (one != other).any():
        raise OutOfReachError(
            f"{player.name} does not answer alike twice: let it draw from view.random"
        )
    return player


def _repeats(player: Player, game: records.Record, seat: int) -> bool:
    states, actions = _own_moves(game, seat)
    with preserved_generators():
        return bool(
            (ask(player, states, new_streams(len(game.moves), len(states))) == actions).all()
        )
