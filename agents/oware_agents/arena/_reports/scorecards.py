"""Scorecards as tables and remarks."""

from collections.abc import Iterator, Sequence
from typing import Any

from oware_agents._solver.solver import solves_quickly
from oware_agents.arena._reports.tables import Table, ending_columns, span
from oware_agents.arena._results.estimates import Elo, Share
from oware_agents.arena._results.rungs import FAMILIES
from oware_agents.arena._results.scorecard import SHARES, Benchmark, Scorecard
from oware_env import make_game

RATINGS = ("overall", *FAMILIES)
TITLES = {
    "overall": "Elo",
    "conversion": "Converts",
    "exploited": "Exploited",
    "mistakes": "Mistakes",
}
TITLES |= {family: f"Against {family}" for family in FAMILIES}
KEY = (
    "Elo is on the wide ladder, where random play is 0: overall, and against each family of "
    "opponents alone. Intervals are 95%, and ± is the longer side of one."
)


def summary_tables(found: Benchmark) -> list[Table]:
    """A row for each method."""
    tables = _figures(found.scorecards, "Agent")
    rows = [
        [
            f"{d.first} less {d.second}",
            TITLES[d.measure],
            f"{d.difference:{style}}",
            span(d.interval, style),
        ]
        for d in found.differences
        for style in ["+z.3f" if d.measure in SHARES else "+z,.0f"]
    ]
    header = "Methods", "Measure", "Difference", "95% interval"
    return tables + [Table("Differences", header, rows)] * bool(rows) + _endings(found.scorecards)


def all_tables(found: Benchmark) -> list[Table]:
    cards = found.scorecards
    tables = summary_tables(found) if len(cards) > 1 else _upright(cards[0]) + _endings(cards)
    return tables + _figures([run for card in cards for run in card.runs], "Run")


def _endings(cards: Sequence[Scorecard]) -> list[Table]:
    rated = {card.name: card.endings for card in cards if card.endings}
    columns = ending_columns(list(rated.values()))
    rows = list(zip(rated, *columns.values(), strict=True))
    return [Table("How the rated games ended", ["Games ended by", *columns], rows)] * bool(rows)


def grouping(checkpoints: Sequence[int]) -> str:
    """From the number of checkpoints in each run, such as "5 runs, 1 checkpoint each"."""
    fewest, most = min(checkpoints), max(checkpoints)
    count = str(most) if fewest == most else f"{fewest} to {most}"
    noun = "checkpoint" if most == 1 else "checkpoints"
    if len(checkpoints) == 1:
        return f"1 run, {count} {noun}"
    return f"{len(checkpoints)} runs, {count} {noun} each"


def remarks_on(found: Benchmark) -> Iterator[str]:
    cards, settings = found.scorecards, found.settings
    for card in cards:
        if card.runs or card.steps is not None:
            yield f"{card.name}: {grouping([len(run.curve) or 1 for run in card.runs or [card]])}."
    if any(card.runs for card in cards):
        yield (
            "A method's figures are means over its runs. Their intervals are a bootstrap over the "
            "runs, plus the luck of the games that the runs share."
        )
    if any(card.conversion for card in cards):
        starts = "openings" if solves_quickly(make_game(settings["game"])) else "late positions"
        yield (
            f"Converts is the share of won {starts} that it wins against perfect play. Mistakes "
            "is the share of its choices there that lowered the true result."
        )
    if any(card.exploited for card in cards):
        goal = "won" if settings["searched_from"] == "openings" else "saved a lost game"
        yield f"Exploited is a lower bound: the share of starts at which the adversary {goal}."
    for card in cards:
        if card.repeatable is not None and card.repeatable < len(card.exploits):
            yield (
                f"{card.name} plays by chance, which the adversary foresees: with fresh chance, "
                f"{card.repeatable:,} of its {len(card.exploits):,} lines still work."
            )
    reasons = (f"{measure}: {why}" for card in cards for measure, why in card.left_out.items())
    yield from (f"Left out, {reason}." for reason in dict.fromkeys(reasons))
    yield f"Cite as: {found.citation}."


def _upright(card: Scorecard) -> list[Table]:
    rows = []
    for measure in (*RATINGS, *SHARES):
        figure: Any = card.figure(measure)
        if isinstance(figure, Share):
            unit = "choices" if measure == "mistakes" else "games" if card.runs else "starts"
            rows.append(
                [
                    TITLES[measure],
                    f"{figure.score:.3f}",
                    span(figure.interval),
                    f"{figure.trials:,} {unit}",
                ]
            )
        elif figure:
            elo = "-" if None in figure.interval else f"{figure.elo:z,.0f}"
            rows.append([TITLES[measure], elo, span(figure.interval, "z,.0f"), ""])
    return [Table("Scorecard", ("Measure", "Figure", "95% interval", "Of"), rows)] * bool(rows)


def _figures(cards: Sequence[Scorecard], kind: str) -> list[Table]:
    tables = []
    for title, measures in ("Ratings", RATINGS), ("Won starts and exploits", SHARES):
        if shown := [m for m in measures if any(card.figure(m) for card in cards)]:
            header = [kind, *(m.title() if m in FAMILIES else TITLES[m] for m in shown)]
            rows = [[_name(card), *(_cell(card.figure(m)) for m in shown)] for card in cards]
            tables.append(Table(f"{title}, by {kind.lower()}", header, rows))
    return tables


def _name(card: Scorecard) -> str:
    return card.name + f" ({len(card.runs)} runs)" * bool(card.runs)


def _cell(figure: Elo | Share | None) -> str:
    if isinstance(figure, Share):
        return "{:.3f} ({:.2f}-{:.2f})".format(figure.score, *figure.interval)
    return "-" if figure is None else str(figure)
