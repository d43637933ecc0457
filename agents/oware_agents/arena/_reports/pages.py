"""What to say about each kind of result: the terminal and the HTML report both show this."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oware_agents.arena._reports.scorecards import KEY, all_tables, remarks_on
from oware_agents.arena._reports.tables import Table, detail_tables, record, score_table, span
from oware_agents.arena._results.findings import Comparison, Evaluation, Findings
from oware_agents.arena._results.ladder import Ladder, Rung, by_depth, margin_of
from oware_agents.arena._results.rating import MISFIT_CHANCE, Rating
from oware_agents.arena._results.rungs import no_engine_family
from oware_agents.arena._results.scorecard import Benchmark
from oware_agents.arena._results.standings import Tournament, measured
from oware_agents.arena._statistics.elo import USUAL_MISFIT
from oware_agents.arena._statistics.scores import mean_score
from oware_env import Game

_COLUMNS_A_TABLE = 9


class Page(NamedTuple):
    headline: str
    remarks: list[str]
    tables: list[Table]
    key: str = (
        "A score counts 1 for a win and ½ for a draw. The margin is in seeds. Margin, illegal "
        "moves and time a move are those of the agent named first."
    )
    """What the columns mean, for readers of the HTML report."""


@functools.singledispatch
def page_of(found: object) -> Page:
    raise TypeError(f"there is no page for {type(found).__name__}")


@page_of.register
def _evaluation(found: Evaluation) -> Page:
    headline = "{agent} at {game}, {games:,} games against each opponent".format_map(found.settings)
    return Page(
        headline, [_method(found)], [score_table(found.results), *detail_tables(found.results)]
    )


@page_of.register
def _comparison(found: Comparison) -> Page:
    (result,), settings = found.results, found.settings
    finding = {
        "first": "{first} is stronger than {second}",
        "second": "{second} is stronger than {first}",
        "even": "{first} and {second} are within {margin:g} Elo of each other",
        "undecided": "{first} and {second} could not be told apart",
    }[found.verdict].format_map(settings)
    remarks = ["The games ran out: allow more to decide."] * (found.verdict == "undecided")
    remarks += [
        f"The test errs at most {100 * settings['error_rate']:g}% of the time.",
        _method(found),
    ]
    level = f"{100 - 100 * settings['error_rate']:g}% interval"
    header = "Agent", "Wins", "Draws", "Losses", "Score", level, "Lead in Elo"
    row = [result.agent, *record(result, found.interval), span(found.elo_interval, "+z,.0f")]
    tables = [Table("Scores", header, [row]), *detail_tables(found.results)]
    return Page(f"{finding} at {settings['game']} ({result.games:,} games)", remarks, tables)


@page_of.register
def _rating(found: Rating) -> Page:
    settings, kind = found.settings, "bound" if None in found.interval else "interval"
    depths = "" if found.depth is None else f": depth {span(found.depth_interval, '.1f')}"
    remarks = [
        f"95% {kind} on the ladder {settings['ladder']} after {settings['games']:,} games{depths}.",
        "Distance from random, with the ladder's own error: "
        f"{span(found.anchored_interval, 'z,.0f')}.",
        _method(found),
    ]
    if MISFIT_CHANCE <= found.misfit < USUAL_MISFIT:  # Below that range, there is a warning.
        apart = "opponents" if found.families else "rungs"
        remarks.insert(1, f"The {apart} disagree a little, which has widened the interval.")
    if found.families:
        remarks.insert(2, f"By family: {'; '.join(f'{f} {e}' for f, e in found.families.items())}.")
        remarks += _engine_remarks(settings["game"])
    spans = ["95% interval"] * (not found.families)  # A wide ladder's names need the room.
    header = "Rung", "Elo", "Wins", "Draws", "Losses", "Score", *spans, "Expected"
    rows = [
        [
            r.opponent,
            f"{elo:z,.0f}",
            *record(r, r.interval if spans else None),
            "-" if None in found.interval else f"{expected:.3f}",
        ]
        for r, elo, expected in zip(
            found.results, found.opponent_elos, found.expected_scores, strict=True
        )
    ]
    headline = f"{found.settings['agent']} at {found.settings['game']}: {found.summary}"
    return Page(headline, remarks, [Table("Scores", header, rows), *detail_tables(found.results)])


@page_of.register
def _tournament(found: Tournament) -> Page:
    scores, placed = found.cross_table, list(enumerate(found.cross_table, 1))
    rows = []
    for place, standing in enumerate(found.standings, 1):
        elo, interval = measured(standing)
        rating = "-" if elo is None else f"{elo:+z,.0f}", span(interval, "+z,.0f")
        rows.append([f"{place}. {standing.agent}", *rating, *record(standing)])
    header = "Agent", "Elo", "95% interval", "Wins", "Draws", "Losses", "Score"
    tables = [Table("Standings", header, rows)]
    for start in range(0, len(placed), _COLUMNS_A_TABLE):
        columns = placed[start : start + _COLUMNS_A_TABLE]
        rows = [
            [f"{place}. {a}", *("-" if a == b else f"{scores[a][b]:.2f}" for _, b in columns)]
            for place, a in placed
        ]
        tables.append(Table("Cross-table", ["Score against", *(str(n) for n, _ in columns)], rows))
    places = {name: place for place, name in placed}
    matches = [f"{places[r.agent]} v {places[r.opponent]}" for r in found.results]
    headline = "Round robin of {} at {game}, {games:,} games a match".format(
        len(placed), **found.settings
    )
    remarks = [_method(found), "Elo is relative to the mean of the field."]
    return Page(headline, remarks, [*tables, *detail_tables(found.results, matches)])


@page_of.register
def _benchmark(found: Benchmark) -> Page:
    first, *others = found.scorecards
    who = f"{len(others) + 1} scorecards" if others else f"Scorecard of {first.name}"
    headline = f"{who} at {found.settings['game']}"
    return Page(headline, list(remarks_on(found)), all_tables(found), KEY)


def _steps(ladder: Ladder) -> Table:
    scores = {(match.agent, match.opponent): mean_score(match.pairs) for match in ladder.matches}
    rows = [[ladder.rungs[0].name, "0", "", "", ""]]
    for index, rung in enumerate(ladder.rungs[1:], 1):
        below, weights = ladder.rungs[index - 1], np.zeros(len(ladder.rungs))
        weights[index - 1 : index + 1] = -1, 1
        step = f"{rung.elo - below.elo:+.0f} ± {margin_of(ladder, weights):.0f}"
        rows.append([*_rated(rung), step, f"{scores[rung.name, below.name]:.3f}"])
    return Table("Rungs", ("Rung", "Elo", "95% interval", "Step", "Score on rung below"), rows)


@page_of.register
def _ladder(ladder: Ladder) -> Page:
    tables = [_rated_table("Rung", ladder.rungs[1:], ladder) if ladder.is_wide else _steps(ladder)]
    tables += [_rated_table("Agent", ladder.agents, ladder)] * bool(ladder.agents)
    games = sum(2 * sum(match.pairs) for match in ladder.matches)
    headline = f"Ladder {ladder.edition}: {games:,} games from {_start(ladder)}"
    return Page(headline, _engine_remarks(ladder.game) if ladder.is_wide else [], tables)


def _engine_remarks(game: Game | str) -> list[str]:
    reason = no_engine_family(game)
    return [f"There is no rating against the engine: {reason}."] if reason else []


def _rated_table(kind: str, rated: Sequence[Rung], ladder: Ladder) -> Table:
    rows = [[*_rated(each), _like_depth(each, ladder)] for each in rated]
    return Table(f"{kind}s", (kind, "Elo", "95% interval", "Like depth"), rows)


def _rated(rung: Rung) -> list[str]:
    return [
        rung.name,
        "-" if None in rung.interval else f"{rung.elo:z,.0f}",
        span(rung.interval, "z,.0f"),
    ]


def _like_depth(agent: Rung, ladder: Ladder) -> str:
    if None in agent.interval:  # After a clean sweep, its `elo` is only a bound.
        return "-"
    beyond = f"over {len(by_depth(ladder)) - 1}" if agent.elo > 0 else "under 0"
    return beyond if agent.depth is None else f"{agent.depth:.1f}"


def _method(found: Findings) -> str:
    masked = any(result.unmasked_illegal is not None for result in found.results)
    unmasked = " Unmasked is how often the agent's choice without the mask was illegal." * masked
    return f"Seat-swapped pairs from {_start(found)}, seed {found.settings['seed']}.{unmasked}"


def _start(found: Findings | Ladder) -> str:
    moves = found.settings["opening_moves"]
    return f"{moves} random opening move{'s' * (moves != 1)}" if moves else "the start position"
