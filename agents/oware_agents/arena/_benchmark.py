"""Measuring agents for their scorecards, and taking means over the runs of a method."""

import copy
import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple, Unpack

import numpy as np

from oware_agents._players.perfect import Perfect
from oware_agents._search import ends_on_repetition
from oware_agents._solver.solver import OutOfReachError, reach_of, solves_quickly
from oware_agents.arena._adversary import Adversary, BestResponseMatch, ask
from oware_agents.arena._judge import ESTIMATE_NODES, Judge
from oware_agents.arena._ladder import (
    Ladder,
    NoLadderError,
    load_ladder,
    no_engine_family,
    resolve_ladder,
)
from oware_agents.arena._match import PlayedBatch, half_points
from oware_agents.arena._methods import Method, methods_in
from oware_agents.arena._players import Player, preserved_generators, told_apart
from oware_agents.arena._rate import Rater
from oware_agents.arena._results import MatchResult
from oware_agents.arena._scorecard import SHARES, Benchmark, Difference, Scorecard, grouping
from oware_agents.arena._session import Options, Session, pairs_in, usual_opening_moves
from oware_agents.arena._starts import starts_for, table_seeds_for
from oware_agents.arena._statistics import (
    Elo,
    Share,
    bound_of,
    clustered_interval,
    method_half_width,
)
from oware_agents.arena._store import records_of
from oware_env import Batch, Game, Oware, States, make_agent, make_game, records
from oware_env._support.checks import one_of, whole_number
from oware_env._support.files import PathLike
from oware_env._support.plugins import AgentLike
from oware_env._support.progress import say
from oware_env._support.text import printable
from oware_env.kernels.arrays import ILLEGAL
from oware_env.kernels.rng import new_streams

STARTS, BUDGET = 100, 20_000
_MOST_BUDGET, _MOST_STARTS = 10**7, 10**5

MEASURES = ("ratings", "conversion", "exploited")
_TRIAL_POSITIONS = 200

Figures = dict[str, Any]  # Fields of a Scorecard.


def benchmark(
    agents: Any,
    game: Game | str = "oware",
    *,
    measures: Collection[str] = MEASURES,
    games: int = 1200,
    starts: int = STARTS,
    budget: int = BUDGET,
    ladder: Ladder | PathLike | None = None,
    **options: Unpack[Options],
) -> Benchmark:
    """Measure a scorecard for each agent or method.

    Args:
        agents: An agent, a list, or a mapping from names to methods. A method is an agent, or its
            runs as a list or a glob. A run is an agent, or a mapping from steps to checkpoints.
        game: A game, or its text such as "awari:seeds=3".
        measures: Any of "ratings", "conversion" and "exploited".
        games: An even number of games for each rating.
        starts: The even number of starts that the adversary searches.
        budget: How many of the agent's moves it may query from each start.
        ladder: A wide ladder or its file, in place of the shipped one.
        **options: `seed`, `encoding`, `mask_in_observation`, `on_illegal`, `store`, `version`,
            `threads`, `ray` and `progress`, as for `evaluate`.

    Returns:
        The scorecards, and the differences between methods.

    Raises:
        ValueError: If files can be grouped in two ways, or no measure is within reach.
        FileNotFoundError: If a glob matches nothing.
    """
    listed = measures.split(",") if isinstance(measures, str) else measures
    wanted = [one_of("measure", str(name).strip(), MEASURES) for name in listed]
    if not wanted:
        raise ValueError(f"measures must name at least one of {', '.join(MEASURES)}")
    if ladder is not None:
        ladder = resolve_ladder(game, ladder)
        if not ladder.is_wide:
            raise ValueError(f"{ladder.edition} has only minimax: build a ladder with --wide")
    methods, pairs, search = methods_in(agents), pairs_in(games), _search(starts, budget)
    return _run("benchmark", methods, game, options, wanted, ladder, pairs, search)


def exploit(
    agent: AgentLike,
    game: Game | str = "oware",
    *,
    starts: int = STARTS,
    budget: int = BUDGET,
    **options: Unpack[Options],
) -> Benchmark:
    """Search for lines that beat an agent.

    Args:
        agent: An agent's name, a model or its path, a function, or an `Agent`.
        game: A game, or its text such as "awari:seeds=3".
        starts: The even number of starts that the adversary searches.
        budget: How many of the agent's moves it may query from each start.
        **options: `seed`, `encoding`, `mask_in_observation`, `on_illegal`, `store`, `version`,
            `threads`, `ray` and `progress`, as for `evaluate`.

    Returns:
        A benchmark of the one measure "exploited".

    Raises:
        ValueError: If the agent or the game cannot be searched. The message says why.
    """
    methods: list[Method] = [(None, [{None: agent}])]
    return _run("exploit", methods, game, options, ["exploited"], None, 0, _search(starts, budget))


def _search(starts: int, budget: int) -> tuple[int, int]:
    """The pairs of starts to search, and the budget of each."""
    pairs = pairs_in(whole_number("starts", starts, 2, _MOST_STARTS), "starts")
    return pairs, whole_number("budget", budget, 1, _MOST_BUDGET)


def _run(
    command: str,
    methods: list[Method],
    game: Game | str,
    options: Options,
    measures: list[str],
    ladder: Ladder | None,
    pairs: int,
    search: tuple[int, int],
) -> Benchmark:
    opening_moves = (
        ladder.settings["opening_moves"] if ladder else usual_opening_moves(make_game(game))
    )
    with Session(game, opening_moves, options) as session:
        entered = [_players(session, *method) for method in methods]
        told_apart([player for runs in entered for run in runs for player in run.values()])
        names = [
            name if name and not _is_one_agent(runs) else next(iter(runs[0].values())).name
            for (name, _), runs in zip(methods, entered, strict=True)
        ]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two methods are named {twice[0]}: give each a name of its own")
        for name, (given, runs) in zip(names, methods, strict=True):
            if options.get("progress") and runs != [{None: given}] and given is not None:
                say(printable(f"{name}: {grouping([len(run) for run in runs])}"))
        examiner = Examiner(session, measures, ladder, pairs, *search)
        agents = [player.name for runs in entered for run in runs for player in run.values()]
        examiner.settings = session.start(command, agents=agents, **examiner.settings)
        cards = [
            summary(name, [[examiner.examine(run[n], n) for n in run] for run in runs])
            for name, runs in zip(names, entered, strict=True)
        ]
    if not (results := tuple(examiner.results)):
        raise nothing_measured(cards[0].left_out)
    return Benchmark(examiner.settings, results, tuple(cards), tuple(differences(cards)))


def _is_one_agent(runs: list[Any]) -> bool:
    return len(runs) == len(runs[0]) == 1


def _players(session: Session, method: str | None, runs: list[Any]) -> list[dict[Any, Player]]:
    def name(agent: AgentLike, run: int, steps: int | None) -> str | None:
        if _is_one_agent(runs):
            return method
        if isinstance(agent, str):
            return None
        return f"{method}, run {run}" + ("" if steps is None else f", step {steps}")

    return [
        {steps: session.player(agent, name(agent, number, steps)) for steps, agent in run.items()}
        for number, run in enumerate(runs, 1)
    ]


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
            "exploited": lambda: self._set_up_exploitation(searched_pairs, budget),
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
            left_out["mistakes"] = f"{player.name} met no critical position"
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
        defender = session.player(self._perfect, "perfect")
        judge = Judge(self._game, table_seeds_for(self._game), ESTIMATE_NODES)

        def take(player: Player) -> Figures:
            match = session.match(player, defender, "convert", starts=starts, owner=player.name)
            result, batches = session.play_whole(match, len(starts) // 2)
            self.results.append(result)
            games = self._records(result, batches)
            return {
                "conversion": _share(_points(batches) == 2),
                "mistakes": _mistakes(games, judge),
            }

        return take

    def _set_up_exploitation(self, pairs: int, budget: int) -> Callable[[Player], Figures]:
        session = self._session
        if ends_on_repetition(self._game):
            raise OutOfReachError("the adversary does not follow the repetition rule")
        starts = None if _searches_from_openings(self._game) else self._won_starts()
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
            match = session.match(player, adversary, "exploit", BestResponseMatch, **terms)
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


def _searches_from_openings(game: Game) -> bool:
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


def _mistakes(games: list[records.Record], judge: Judge) -> Share | None:
    """Of the agent's moves in critical positions, the share that lowered the true result."""
    states, moves = zip(*(_own_moves(game, n % 2) for n, game in enumerate(games)), strict=True)
    verdicts = judge.verdicts(States.concatenate(states), np.concatenate(moves))
    game_of_move = np.repeat(np.arange(len(games)), [len(each) for each in states])
    critical = np.bincount(game_of_move, verdicts.critical, len(games))
    mistakes = np.bincount(game_of_move, verdicts.mistaken, len(games))
    total = int(critical.sum())
    if total == 0:
        return None
    return Share(float(mistakes.sum() / total), clustered_interval(mistakes, critical), total)


def _answers_alike(player: Player) -> bool:
    """Whether the same random bits give the same moves, in some positions of random play."""
    batch = Batch(player.agent.game, _TRIAL_POSITIONS, opening_moves=6)
    batch.reset(seed=0)
    with preserved_generators():
        one, other = (ask(player, batch.states, new_streams(0, len(batch))) for _ in range(2))
    return bool((one == other).all())


def _repeats(player: Player, game: records.Record, seat: int) -> bool:
    states, actions = _own_moves(game, seat)
    with preserved_generators():
        return bool(
            (ask(player, states, new_streams(len(game.moves), len(states))) == actions).all()
        )


def summary(name: str, runs: Sequence[Sequence[Scorecard]]) -> Scorecard:
    """A method's card, from each run's checkpoints in order."""
    by_steps = [{card.steps: card for card in run} for run in runs]
    shared = [n for n in by_steps[0] if n is not None and all(n in run for run in by_steps)]
    points = (_mean(name, [run[n] for run in by_steps]) for n in shared if len(shared) > 1)
    finals = [replace(run[-1], curve=tuple(run) if len(run) > 1 else ()) for run in runs]
    return replace(_mean(name, finals), name=name, curve=tuple(replace(p, runs=()) for p in points))


def differences(cards: Sequence[Scorecard]) -> Iterator[Difference]:
    for first, second in itertools.combinations(cards, 2):
        if not (first.runs or second.runs):
            continue
        for measure in ("overall", *SHARES):
            one, other = _centred(first, measure), _centred(second, measure)
            if one and other:
                gap = one.value - other.value
                half_width = math.hypot(one.half_width, other.half_width)
                most = 1.0 if measure in SHARES else math.inf
                interval = max(gap - half_width, -most), min(gap + half_width, most)
                yield Difference(first.name, second.name, measure, gap, interval)


class _Estimate(NamedTuple):
    value: float
    half_width: float


def _centred(card: Scorecard, measure: str) -> _Estimate | None:
    """A figure and the longer side of its interval, if both ends are known."""
    figure: Any = card.figure(measure)
    if figure is None or None in figure.interval:
        return None
    unit = "score" if measure in SHARES else "elo"
    value, ends = getattr(figure, unit), figure.interval
    if runs := [run.figure(measure) for run in card.runs]:
        _, ends = _spanned([getattr(r, unit) for r in runs], [r.interval for r in runs if r])
    return _Estimate(value, max(abs(end - value) for end in ends))


def _mean(name: str, cards: list[Scorecard]) -> Scorecard:
    """A figure that one run lacks, the method lacks too."""
    if len(cards) == 1:
        return cards[0]
    figures: dict[str, Any] = {}
    if len(rated := [card.ratings for card in cards if card.ratings]) == len(cards):
        figures["ratings"] = {key: _mean_elo([each[key] for each in rated]) for key in rated[0]}
        endings = [card.endings or {} for card in cards]
        ways = dict.fromkeys(itertools.chain(*endings))
        figures["endings"] = {way: fmean(each.get(way, 0) for each in endings) for way in ways}
    for measure in SHARES:
        if all(shares := [getattr(card, measure) for card in cards]):
            figures[measure] = _mean_share(shares)
    left_out = {measure: why for card in cards for measure, why in card.left_out.items()}
    steps = cards[0].steps if len({card.steps for card in cards}) == 1 else None
    return Scorecard(name, **figures, left_out=left_out, steps=steps, runs=tuple(cards))


def _mean_elo(ratings: list[Elo]) -> Elo:
    """Where one run has only a bound, the mean has only that end."""
    mean, (low, high) = _spanned([r.elo for r in ratings], [r.interval for r in ratings])
    return Elo(bound_of((low, high)) if None in (low, high) else mean, (low, high))


def _mean_share(shares: list[Share]) -> Share:
    mean, (low, high) = _spanned([s.score for s in shares], [s.interval for s in shares])
    return Share(mean, (max(low, 0.0), min(high, 1.0)), sum(share.trials for share in shares))


def _spanned(values: list[float], intervals: list[Any]) -> tuple[float, list[Any]]:
    """The mean of some runs, and the ends of its interval before any clipping."""
    mean = fmean(values)
    lows, highs = zip(*intervals, strict=True)
    low = high = None
    if None not in lows:
        low = mean - method_half_width(values, np.subtract(lows, values))
    if None not in highs:
        high = mean + method_half_width(values, np.subtract(highs, values))
    return mean, [low, high]
