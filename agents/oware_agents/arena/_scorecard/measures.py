"""Measuring one agent after another, on the same ladder and starts."""

import copy
import functools
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from oware_agents._players.perfect.agent import Perfect
from oware_agents._search.history import ends_on_repetition
from oware_agents._solver.solver import OutOfReachError, reach_of, solves_quickly
from oware_agents.arena._games import records_of
from oware_agents.arena._ladder import Ladder, NoLadderError, load_ladder
from oware_agents.arena._play import generators
from oware_agents.arena._play.match import PlayedBatch
from oware_agents.arena._play.players import Player
from oware_agents.arena._play.session import Session
from oware_agents.arena._play.tally import half_points
from oware_agents.arena._rate import Rater
from oware_agents.arena._results.estimates import Elo, Share
from oware_agents.arena._results.match import MatchResult
from oware_agents.arena._results.rungs import no_engine_family
from oware_agents.arena._results.scorecard import Scorecard
from oware_agents.arena._scorecard.adversary import Adversary, Hunt, ask
from oware_agents.arena._scorecard.starts import starts_for, table_seeds_for
from oware_agents.arena._statistics.scores import clustered_interval
from oware_env import Batch, Game, Oware, States, make_agent, records
from oware_env.kernels.arrays import ILLEGAL
from oware_env.kernels.chance import new_streams

MEASURES = ("ratings", "conversion", "exploited")
_TRIAL_POSITIONS = 200

Figures = dict[str, Any]  # Fields of a Scorecard.


class Examiner:
    """Made before the session starts, since it adds players and `settings`."""

    def __init__(
        self,
        session: Session,
        measures: Collection[str],
        ladder: Ladder | None,
        pairs: int,
        searched_pairs: int,
        budget: int,
    ) -> None:
        self.settings: dict[str, Any] = {"measures": [m for m in MEASURES if m in measures]}
        self.results: list[MatchResult] = []
        self._session, self._game = session, session.game
        self._ready: dict[str, Callable[[Player], Figures]] = {}
        self._left_out: dict[str, str] = {}
        setups = {
            "ratings": lambda: self._set_up_ratings(ladder, pairs),
            "conversion": self._set_up_conversion,
            "exploited": lambda: self._set_up_hunt(searched_pairs, budget),
        }
        for measure in self.settings["measures"]:
            try:
                self._ready[measure] = setups[measure]()
            except (OutOfReachError, NoLadderError) as error:
                self._left_out[measure] = str(error)
        if not self._ready:
            raise nothing_measured(self._left_out)

    def examine(self, player: Player, steps: int | None) -> Scorecard:
        figures: Figures = {}
        left_out = dict(self._left_out)
        for measure, take in self._ready.items():
            try:
                figures |= take(player)
            except OutOfReachError as error:
                left_out[measure] = str(error)
        if "conversion" in figures and figures["mistakes"] is None:
            left_out["mistakes"] = f"no choice of {player.name} mattered"
        return Scorecard(player.name, **figures, left_out=left_out, steps=steps)

    def _set_up_ratings(self, ladder: Ladder | None, pairs: int) -> Callable[[Player], Figures]:
        ladder = ladder or load_ladder(self._game, wide=True)
        rater = Rater(self._session, ladder, pairs)
        self.settings |= {"ladder": ladder.edition, "games": 2 * pairs}
        if reason := no_engine_family(self._game):
            self._left_out["engine"] = reason

        def take(player: Player) -> Figures:
            rating = rater.rate(player, self.settings, player.name)
            self.results += rating.results
            endings = sum((Counter(result.endings) for result in rating.results), Counter[str]())
            return {
                "ratings": {"overall": Elo(rating.elo, rating.interval)} | rating.families,
                "misfit": rating.misfit,
                "endings": {way: count / (2 * pairs) for way, count in endings.most_common()},
            }

        return take

    def _set_up_conversion(self) -> Callable[[Player], Figures]:
        session, starts = self._session, self._won_starts()
        perfect = self._perfect
        defender = session.player(perfect, "perfect")

        def take(player: Player) -> Figures:
            match = session.match(player, defender, "convert", starts=starts, owner=player.name)
            result, batches = session.play_whole(match, len(starts) // 2)
            self.results.append(result)
            games = self._records(result, batches)
            return {
                "conversion": _share(_points(batches) == 2),
                "mistakes": _mistakes(games, perfect),
            }

        return take

    def _set_up_hunt(self, pairs: int, budget: int) -> Callable[[Player], Figures]:
        session = self._session
        if ends_on_repetition(self._game):
            raise OutOfReachError("the adversary does not follow the repetition rule")
        starts = None if _hunts_from_openings(self._game) else self._won_starts()
        pairs = pairs if starts is None else min(pairs, len(starts) // 2)
        usual = make_agent("positional:2", self._game) if starts is None else self._perfect
        adversary = session.player(Adversary(usual))
        self.settings |= {"starts": 2 * pairs, "budget": budget}
        self.settings["searched_from"] = "openings" if starts is None else "won starts"

        def take(player: Player) -> Figures:
            if player.agent.remembers:
                raise OutOfReachError(f"{player.name} keeps memory, which a search cannot branch")
            if player.agent.clocked:
                raise OutOfReachError(
                    f"{player.name} thinks under a clock, and so need not answer alike twice"
                )
            player = copy.copy(player)
            player.seeds_each_move = True  # The search and the game ask in different batches.
            if not _answers_alike(player):
                raise OutOfReachError(
                    f"{player.name} does not answer alike twice: let it draw from view.random"
                )
            terms = {"starts": starts, "budget": budget, "owner": player.name}
            match = session.match(player, adversary, "exploit", Hunt, **terms)
            result, batches = session.play_whole(match, pairs)
            self.results.append(result)
            beaten = _points(batches) < (1 if starts is None else 2)
            games = self._records(result, batches)
            found = [(games[n], n % 2) for n in np.flatnonzero(beaten).tolist()]
            return {
                "exploited": _share(beaten, paired=starts is None),
                "exploits": tuple(records.dumps([game]) for game, _ in found),
                "repeatable": sum(_repeats(player, game, seat) for game, seat in found),
            }

        return take

    @functools.cached_property
    def _perfect(self) -> Perfect:
        return Perfect(self._game, table_seeds=table_seeds_for(self._game))

    def _won_starts(self) -> States:
        reach_of(self._game, None)  # Raises if the game has no exact values.
        starts = starts_for(self._game)
        self.settings["won_starts"] = starts.edition
        return starts.states

    def _records(self, result: MatchResult, batches: list[PlayedBatch]) -> list[records.Record]:
        names = [result.agent, result.opponent]
        return [game for batch in batches for game in records_of(self.settings, names, batch)]


def nothing_measured(left_out: dict[str, str]) -> ValueError:
    if list(left_out) == ["exploited"]:
        return ValueError(f"cannot search for exploits: {left_out['exploited']}")
    reasons = "; ".join(f"for {measure}, {why}" for measure, why in left_out.items())
    return ValueError(f"nothing can be measured: {reasons}")


def _hunts_from_openings(game: Game) -> bool:
    """Oware's solved positions are only endgames, so its adversary must win a whole game."""
    return isinstance(game, Oware) and not solves_quickly(game)


def _points(batches: list[PlayedBatch]) -> Any:
    return np.concatenate([half_points(batch.games) for batch in batches])


def _share(hits: Any, paired: bool = False) -> Share:
    clusters = hits.reshape(-1, 2 if paired else 1)
    trials = np.full(len(clusters), clusters.shape[1])
    return Share(float(hits.mean()), clustered_interval(clusters.sum(1), trials), len(hits))


def _own_moves(game: records.Record, seat: int) -> tuple[States, Any]:
    """The positions in which that seat chose a move, and the moves. A forfeit is ILLEGAL."""
    opening, moves = int(game.tags["OpeningMoves"]), [*game.moves, ILLEGAL]
    states = States(game.states()[opening:], game.game)
    own = (states.turns == seat) & ~states.over
    return states[own], np.array(moves[opening:])[own]


def _mistakes(games: list[records.Record], perfect: Perfect) -> Share | None:
    states, moves = zip(*(_own_moves(game, n % 2) for n, game in enumerate(games)), strict=True)
    values, actions = perfect.exact_values(States.concatenate(states)), np.concatenate(moves)
    played = np.where(actions == ILLEGAL, -1, values[np.arange(len(values)), actions])
    best, worst = np.nanmax(values, 1), np.minimum(np.nanmin(values, 1), played)
    which = np.repeat(np.arange(len(games)), list(map(len, states)))
    choices, errors = (np.bincount(which, value < best, len(games)) for value in (worst, played))
    if not (total := int(choices.sum())):
        return None
    return Share(float(errors.sum() / total), clustered_interval(errors, choices), total)


def _answers_alike(player: Player) -> bool:
    """Whether the same chance gives the same moves, in some positions of random play."""
    batch = Batch(player.agent.game, _TRIAL_POSITIONS, opening_moves=6)
    batch.reset(seed=0)
    with generators.preserved():
        one, other = (ask(player, batch.states, new_streams(0, len(batch))) for _ in range(2))
    return bool((one == other).all())


def _repeats(player: Player, game: records.Record, seat: int) -> bool:
    states, actions = _own_moves(game, seat)
    with generators.preserved():
        return bool(
            (ask(player, states, new_streams(len(game.moves), len(states))) == actions).all()
        )
