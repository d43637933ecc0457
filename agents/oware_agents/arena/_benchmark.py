"""Measuring agents for their scorecards, taking means over runs, and comparing methods."""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple, Unpack

from oware_agents._solver.solver import OutOfReachError
from oware_agents.arena._accuracy import Accuracy
from oware_agents.arena._estimates import Difference, Estimate, difference_of, lead_of, mean_of
from oware_agents.arena._ladder import RATINGS, Ladder, NoLadderError, depth_ratings, resolve_ladder
from oware_agents.arena._measures import Conversion, Exploitation, Measure, Measured, Ratings
from oware_agents.arena._methods import Entrant, Method, compared, enter, methods_in
from oware_agents.arena._players import Player
from oware_agents.arena._rate import usual_pairs
from oware_agents.arena._replay import replay_of
from oware_agents.arena._scorecard import (
    PHASES,
    SHARES,
    Benchmark,
    Scorecard,
    grouping,
)
from oware_agents.arena._session import Options, Session, pairs_in, usual_opening_moves
from oware_agents.arena._statistics import Share, median_of_runs
from oware_agents.arena._tournament import meet
from oware_env import Game, make_game
from oware_env._support.checks import one_of, whole_number
from oware_env._support.files import PathLike
from oware_env._support.plugins import AgentLike
from oware_env._support.progress import say
from oware_env._support.text import printable

STARTS, BUDGET = 100, 20_000
_MOST_BUDGET, _MOST_STARTS = 10**7, 10**5

MEASURES = ("ratings", "accuracy", "conversion", "exploited", "head_to_head")


class _Plan(NamedTuple):
    """What to measure, and at what size. `pairs` is None for each agent's usual number."""

    measures: list[str]
    searched_pairs: int
    budget: int
    ladder: Ladder | None = None
    pairs: int | None = None


def benchmark(
    agents: Any,
    game: Game | str = "oware",
    *,
    measures: Collection[str] = MEASURES,
    games: int | None = None,
    starts: int = STARTS,
    budget: int = BUDGET,
    ladder: Ladder | PathLike | None = None,
    **options: Unpack[Options],
) -> Benchmark:
    """Measure a scorecard for each agent or method.

    A card does not depend on the other agents, except in `head_to_head`. In accuracy an illegal
    answer is wrong, whatever `on_illegal` says. A store is for one list of agents, so checkpoints
    that a glob finds later need a new one.

    Args:
        agents: An agent, a list, or a mapping from names to methods. A method is an agent, or its
            runs as a list or a glob. A run is an agent, or a mapping from steps to checkpoints.
        game: A game, or its text such as "awari:seeds=3".
        measures: Any of "ratings", "accuracy", "conversion", "exploited" and "head_to_head".
        games: An even number of games against each family of rungs, as for `rate`, and between
            each two methods that are compared. For accuracy, a slow agent answers six positions
            for each of these games, and any other agent answers them all.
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
    methods, pairs = methods_in(agents), None if games is None else pairs_in(games)
    plan = _Plan([m for m in MEASURES if m in wanted], *_search(starts, budget), ladder, pairs)
    return _run("benchmark", methods, game, options, plan)


def exploit(
    agent: AgentLike,
    game: Game | str = "oware",
    *,
    starts: int = STARTS,
    budget: int = BUDGET,
    **options: Unpack[Options],
) -> Benchmark:
    """Search for lines that beat an agent.

    It runs beam searches of growing width, ranked by the positional score. A line counts only if it
    works again in a real game. An illegal move by the agent is a success too. The agent may be
    asked for `starts` times `budget` moves, so lower those for a slow one.

    Args:
        agent: An agent's name, a model or its path, a function, or an `Agent`.
        game: A game, or its text such as "awari:seeds=3".
        starts: The even number of starts that the adversary searches.
        budget: How many of the agent's moves it may query from each start.
        **options: `seed`, `encoding`, `mask_in_observation`, `on_illegal`, `store`, `version`,
            `threads`, `ray` and `progress`, as for `evaluate`.

    Returns:
        A benchmark of the one measure "exploited", with its `queries`.

    Raises:
        ValueError: If the agent or the game cannot be searched. The message says why.
    """
    methods: list[Method] = [(None, [{None: agent}])]
    return _run("exploit", methods, game, options, _Plan(["exploited"], *_search(starts, budget)))


def measure_again(
    entered: Callable[[Session], list[Entrant]],
    game: str,
    measures: Collection[str],
    ladder: Ladder | None,
    options: Options,
    *,
    games: int | None,
    starts: int,
    budget: int,
) -> Benchmark:
    """The benchmark of a report, whose players `entered` makes under their reported names."""
    wanted = [one_of("measure", name, MEASURES) for name in measures]
    plan = _Plan(
        wanted, *_search(starts, budget), ladder, None if games is None else pairs_in(games)
    )
    return _run("benchmark", [], game, options, plan, entered)


def _search(starts: int, budget: int) -> tuple[int, int]:
    """The pairs of starts to search, and the budget of each."""
    pairs = pairs_in(whole_number("starts", starts, 2, _MOST_STARTS), "starts")
    return pairs, whole_number("budget", budget, 1, _MOST_BUDGET)


def _run(
    command: str,
    methods: list[Method],
    game: Game | str,
    options: Options,
    plan: _Plan,
    entered: Callable[[Session], list[Entrant]] | None = None,
) -> Benchmark:
    ladder, game = plan.ladder, make_game(game)
    opening_moves = ladder.settings["opening_moves"] if ladder else usual_opening_moves(game)
    with Session(game, opening_moves, options, freezes=command == "benchmark") as session:
        entrants = entered(session) if entered else enter(session, methods)
        for entrant, (given, runs) in zip(entrants, methods, strict=not entered):
            if options.get("progress") and given is not None and runs != [{None: given}]:
                say(printable(f"{entrant.name}: {grouping([len(run) for run in runs])}"))
        players = [player for entrant in entrants for player in entrant.players]
        measures, left_out = _set_up(session, plan, players)
        meetings = compared(entrants) if "head_to_head" in plan.measures else []
        if not (measures or meetings):
            raise _nothing_measured(left_out or {"head_to_head": "there is only one agent"})

        def pairs_a_match(one: Entrant, other: Entrant) -> int:
            pairs = plan.pairs or min(usual_pairs(p.agent) for p in one.finals + other.finals)
            return max(pairs // (len(one.runs) * len(other.runs)), 1)

        settings: dict[str, Any] = {"agents": [p.name for p in players], "measures": plan.measures}
        settings |= {key: value for m in measures.values() for key, value in m.settings.items()}
        between = [2 * pairs_a_match(a, b) * len(a.runs) * len(b.runs) for a, b in meetings]
        if between:
            settings["head_to_head_games"] = between
        games = sum(between) + sum(m.games_for(p) for m in measures.values() for p in players)
        session.expect(games)
        if not games and isinstance(accuracy := measures.get("accuracy"), Accuracy):
            session.expect_positions(accuracy.positions)
        session.start(command, **settings)
        replay = None
        if command == "benchmark":
            sizes = {"games": plan.pairs and 2 * plan.pairs, "starts": 2 * plan.searched_pairs}
            replay = replay_of(entrants, session.settings, ladder, **sizes, budget=plan.budget)
        found = {player: _examine(player, measures, left_out) for player in players}
        met, head_to_head = meet(session, meetings, pairs_a_match)
    if not (met or any(each.estimates for each in found.values())):
        raise _nothing_measured(found[players[0]].left_out)

    cards = [_summary(entrant, found, head_to_head.get(entrant.name)) for entrant in entrants]
    differences = [
        difference
        for first, second in compared(entrants)
        for difference in _differences(first, second, found, head_to_head)
    ]
    results = (*(result for each in found.values() for result in each.results), *met)
    ratings = measures.get("ratings")
    depth_elos = depth_ratings(ratings.ladder) if isinstance(ratings, Ratings) else ()
    return Benchmark(
        session.settings, results, tuple(cards), tuple(differences), depth_elos, _replay=replay
    )


def _set_up(
    session: Session, plan: _Plan, players: list[Player]
) -> tuple[dict[str, Measure], dict[str, str]]:
    """The measures that are in reach for this game, and why the others are not."""
    makers: dict[str, Callable[[], Measure]] = {
        "ratings": lambda: Ratings(session, plan.ladder, plan.pairs, players),
        "accuracy": lambda: Accuracy(session, plan.pairs, players),
        "conversion": lambda: Conversion(session),
        "exploited": lambda: Exploitation(session, plan.searched_pairs, plan.budget),
    }
    measures, left_out = {}, {}
    for name, make in makers.items():
        if name in plan.measures:
            try:
                measures[name] = make()
            except (OutOfReachError, NoLadderError) as error:
                left_out[name] = str(error)
    return measures, left_out


def _examine(player: Player, measures: dict[str, Measure], left_out: dict[str, str]) -> Measured:
    found = Measured(left_out=dict(left_out))
    for name, measure in measures.items():
        try:
            measure.take(player, found)
        except OutOfReachError as error:
            found.left_out[name] = str(error)
    return found


def _nothing_measured(left_out: dict[str, str]) -> ValueError:
    if list(left_out) == ["exploited"]:
        return ValueError(f"cannot search for exploits: {left_out['exploited']}")
    reasons = "; ".join(f"for {measure}, {why}" for measure, why in left_out.items())
    return ValueError(f"nothing can be measured: {reasons}")


def _summary(
    entrant: Entrant, found: dict[Player, Measured], head_to_head: dict[str, Share] | None
) -> Scorecard:
    """The card of an agent, or of a method with those of its runs and checkpoints."""

    def card_of(players: Sequence[Player], steps: int | None) -> Scorecard:
        name = players[0].name if len(players) == 1 else entrant.name
        return _card(name, _mean([found[player] for player in players]), steps)

    runs = []
    for run in entrant.runs:
        curve = tuple(card_of([player], steps) for steps, player in run.items())
        runs.append(replace(curve[-1], curve=curve if len(curve) > 1 else ()))
    shared = [n for n in entrant.runs[0] if n is not None and all(n in r for r in entrant.runs)]
    points = [card_of([run[steps] for run in entrant.runs], steps) for steps in shared]
    final_steps = {run.steps for run in runs}
    return replace(
        card_of(entrant.finals, final_steps.pop() if len(final_steps) == 1 else None),
        name=entrant.name,
        runs=tuple(runs) if len(runs) > 1 else (),
        curve=tuple(points) if len(points) > 1 else (),
        head_to_head=head_to_head,
    )


def _card(name: str, found: Measured, steps: int | None) -> Scorecard:
    estimates = found.estimates
    ratings = {key: estimates[key].as_elo() for key in RATINGS if key in estimates}
    phases = {key: estimates[key].as_share() for key in PHASES if key in estimates}
    shares = {key: estimates[key].as_share() for key in SHARES if key in estimates}
    fields: dict[str, Any] = found.fields | shares | {"accuracy_by_phase": phases or None}
    return Scorecard(name, ratings or None, **fields, left_out=found.left_out, steps=steps)


def _mean(runs: list[Measured]) -> Measured:
    """A figure that one run lacks, the method lacks too."""
    if len(runs) == 1:
        return runs[0]
    estimates = {key: mean_of(each) for key, each in _in_all(runs).items()}
    fields: dict[str, Any] = {}
    for name in "endings", "scores", "expected_scores":
        if all(name in run.fields for run in runs):
            tables = [run.fields[name] for run in runs]
            keys = dict.fromkeys(itertools.chain(*tables))
            fields[name] = {key: fmean(table.get(key, 0) for table in tables) for key in keys}
    if all("queries" in run.fields for run in runs):
        fields["queries"] = median_of_runs([run.fields["queries"] for run in runs])
    left_out = {measure: why for run in runs for measure, why in run.left_out.items()}
    return Measured(estimates, fields, left_out=left_out)


def _in_all(runs: list[Measured]) -> dict[str, list[Estimate]]:
    keys = (key for key in runs[0].estimates if all(key in run.estimates for run in runs))
    return {key: [run.estimates[key] for run in runs] for key in keys}


def _differences(
    first: Entrant,
    second: Entrant,
    found: dict[Player, Measured],
    head_to_head: dict[str, dict[str, Share]],
) -> Iterator[Difference]:
    one, other = (_in_all([found[run] for run in each.finals]) for each in (first, second))
    for measure in (*RATINGS, *SHARES):
        in_both = measure in one and measure in other
        if in_both and (gap := difference_of(one[measure], other[measure])):
            yield Difference(first.name, second.name, measure, *gap)
    if share := head_to_head.get(first.name, {}).get(second.name):
        yield lead_of(first.name, second.name, share)
