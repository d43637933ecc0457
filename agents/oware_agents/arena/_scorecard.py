"""What `benchmark` and `exploit` find, with its tables and plots."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from oware_agents._solver.solver import solves_quickly
from oware_agents.arena._csv import write_rows
from oware_agents.arena._ladder import FAMILIES
from oware_agents.arena._markup import latex, markdown
from oware_agents.arena._plots import COLOURS, POINT_STYLE, Figure, new_figure, plot_label
from oware_agents.arena._rate import MISFIT_CHANCE
from oware_agents.arena._results import ENDINGS, Findings, ending_columns, versions
from oware_agents.arena._statistics import Elo, Share
from oware_agents.arena._text import Page, Table, span
from oware_env import make_game
from oware_env._support.files import PathLike, user_path
from oware_env._support.outputs import write_markup, write_ogn

SHARES = ("conversion", "exploited", "mistakes")
FEW_RUNS = 5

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


@dataclass(frozen=True)
class Scorecard:
    """One agent's figures, or their means over the runs of a method. None was not measured.

    Attributes:
        name: The agent's or the method's.
        ratings: On the wide ladder: "overall", and against "minimax", "positional" and "engine".
        conversion: Of the won starts, those that it wins against the perfect defender.
        exploited: Of the starts searched, those at which the adversary succeeded: a lower bound.
        mistakes: Of its moves in critical positions of the conversion games, those that lowered the
            true result.
        endings: The shares of its rated games that ended in each way.
        exploits: The games that the adversary found, as OGN.
        repeatable: In how many of those the agent makes the same moves with fresh random numbers.
        left_out: For each measure that is out of reach, the reason.
        steps: How far a checkpoint had been trained.
        runs: For a method of several runs, each one's last checkpoint, with its own `curve`.
        curve: Given checkpoints, a scorecard for each number of `steps` that all the runs have.
        misfit: For one agent, the chance that one rating would give scores as scattered as these.
    """

    name: str
    ratings: dict[str, Elo] | None = None
    conversion: Share | None = None
    exploited: Share | None = None
    mistakes: Share | None = None
    endings: dict[str, float] | None = None
    exploits: tuple[str, ...] = ()
    repeatable: int | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    steps: int | None = None
    runs: tuple["Scorecard", ...] = ()
    curve: tuple["Scorecard", ...] = ()
    misfit: float | None = None

    def figure(self, measure: str) -> Elo | Share | None:
        """A share by its name, or a rating by its key."""
        return getattr(self, measure) if measure in SHARES else (self.ratings or {}).get(measure)


@dataclass(frozen=True)
class Difference:
    """How two methods differ in one measure.

    Attributes:
        first: One method's name.
        second: The other's.
        measure: "overall", "conversion", "exploited" or "mistakes".
        difference: The first's mean minus the second's.
        interval: A 95% interval for the difference.
    """

    first: str
    second: str
    measure: str
    difference: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Benchmark(Findings):
    """What `benchmark` and `exploit` return.

    Attributes:
        settings: All that decides the games.
        results: Every match behind the scorecards, scouting aside.
        scorecards: One for each agent or method, in order.
        differences: Between each method of several runs and each other scorecard.
    """

    scorecards: tuple[Scorecard, ...]
    differences: tuple[Difference, ...]

    @property
    def citation(self) -> str:
        """All that another person needs to get the same figures."""
        settings, parts = self.settings, []
        if "ladder" in settings:
            parts.append("{games:,} games on {ladder}".format_map(settings))
        if "won_starts" in settings:
            parts.append(f"won starts {settings['won_starts']}")
        if "budget" in settings:
            parts.append("{starts:,} starts searched with {budget:,} queries".format_map(settings))
        usual = {"encoding": "onehot", "mask_in_observation": False, "on_illegal": "forfeit"}
        parts += [
            f"{name}={settings[name]}"
            for name in usual
            if settings.get(name, usual[name]) != usual[name]
        ]
        release = f"oware-env {versions()['oware-env']} {settings['command']}"
        parts.append(f"seed {settings['seed']}")
        return f"{release} at {settings['game']}: {', '.join(parts)}"

    @property
    def warnings(self) -> list[str]:
        """Whatever a reader should know before trusting the figures."""
        return super().warnings + [line for card in self.scorecards for line in _warnings(card)]

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON data, with `citation` and the first card's figures on top."""
        whole = super().to_dict()
        figures = ("ratings", *SHARES, "endings", "left_out")
        return whole | {n: whole["scorecards"][0][n] for n in figures} | {"citation": self.citation}

    def to_markdown(self) -> str:
        """The summary tables and their notes as Markdown, with names escaped."""
        return markdown(summary_tables(self), self._notes())

    def to_latex(self) -> str:
        """The same tables for LaTeX. They need the package booktabs. The notes are comments."""
        return latex(summary_tables(self), self._notes())

    def write_exploits(self, path: PathLike) -> None:
        """Write the games that the adversary found to the file `path`, as OGN."""
        games = (game for each in self._agents() for game in each.exploits)
        write_ogn(user_path(path), "exploits", games)

    def write_csv(self, path: PathLike) -> None:
        """Write a row for every run and checkpoint to the file `path`."""
        rows = [scorecard_row(card.name, a) for card in self.scorecards for a in agents_in(card)]
        write_rows(user_path(path), rows)

    def _write_tables(self, folder: Path) -> None:
        super()._write_tables(folder)
        write_markup(folder / "scorecards.md", "markdown", self.to_markdown())
        write_markup(folder / "scorecards.tex", "latex", self.to_latex())
        self.write_csv(folder / "scorecards.csv")
        if "budget" in self.settings:
            self.write_exploits(folder / "exploits.ogn")

    def _notes(self) -> list[str]:
        return [*(f"Warning: {warning}" for warning in self.warnings), *remarks_on(self)]

    def _agents(self) -> list[Scorecard]:
        return [each for card in self.scorecards for each in agents_in(card)]

    def _page(self) -> Page:
        first, *others = self.scorecards
        who = f"{len(others) + 1} scorecards" if others else f"Scorecard of {first.name}"
        headline = f"{who} at {self.settings['game']}"
        return Page(headline, list(remarks_on(self)), all_tables(self), KEY)

    def _plots(self) -> dict[str, Figure]:
        return scorecard_plots(self.scorecards)


def agents_in(card: Scorecard) -> Iterator[Scorecard]:
    """The cards of single agents: every checkpoint of every run."""
    for run in card.runs or [card]:
        yield from run.curve or [run]


def _warnings(card: Scorecard) -> Iterator[str]:
    finals = card.runs or [card]
    if odd := [run.name for run in finals if run.misfit is not None and run.misfit < MISFIT_CHANCE]:
        yield (
            f"no one rating explains the scores of {', '.join(odd)}: they are better against some "
            "opponents than others would suggest. The overall interval is widened to match."
        )
    if 0 < len(card.runs) < FEW_RUNS:
        yield (
            f"{card.name} has only {len(card.runs)} runs, so its intervals rest on their being "
            f"normally distributed. {FEW_RUNS} or more would be safer."
        )
    if any(None in rating.interval for run in card.runs for rating in (run.ratings or {}).values()):
        yield (
            f"a run of {card.name} won or lost every game against a family. A mean with that run "
            "has only a bound, and is not compared."
        )
    if len(lengths := {run.steps for run in card.runs}) > 1:
        steps = ", ".join(sorted(f"{n:,}" if n is not None else "unknown" for n in lengths))
        yield f"the runs of {card.name} end at different steps: {steps}."


def summary_tables(found: Benchmark) -> list[Table]:
    """A row for each method."""
    tables = _figures(found.scorecards, "Agent")
    rows = []
    for each in found.differences:
        style = "+z.3f" if each.measure in SHARES else "+z,.0f"
        methods, gap = f"{each.first} minus {each.second}", format(each.difference, style)
        rows.append([methods, TITLES[each.measure], gap, span(each.interval, style)])
    header = "Methods", "Measure", "Difference", "95% interval"
    if rows:
        tables.append(Table("Differences", header, rows))
    return tables + _endings(found.scorecards)


def all_tables(found: Benchmark) -> list[Table]:
    cards = found.scorecards
    tables = summary_tables(found) if len(cards) > 1 else _single_card(cards[0]) + _endings(cards)
    return tables + _figures([run for card in cards for run in card.runs], "Run")


def _endings(cards: Sequence[Scorecard]) -> list[Table]:
    rated = {card.name: card.endings for card in cards if card.endings}
    columns = ending_columns(list(rated.values()))
    rows = list(zip(rated, *columns.values(), strict=True))
    if not rows:
        return []
    return [Table("How the rated games ended", ["Games ended by", *columns], rows)]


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
            "A method's figures are means over its runs. Their intervals cover the variance "
            "between seeds, by Student's t, and the sampling error that the runs share."
        )
    if any(card.conversion for card in cards):
        starts = "openings" if solves_quickly(make_game(settings["game"])) else "late positions"
        yield (
            f"Converts is the share of won {starts} that it wins against perfect play. Mistakes "
            "is the share of its moves in critical positions there that lowered the true result."
        )
    if any(card.exploited for card in cards):
        goal = "won" if settings["searched_from"] == "openings" else "saved a lost game"
        yield f"Exploited is a lower bound: the share of starts at which the adversary {goal}."
    for card in cards:
        if card.repeatable is not None and card.repeatable < len(card.exploits):
            yield (
                f"{card.name} is stochastic, and the adversary foresees its dice: with fresh ones, "
                f"{card.repeatable:,} of its {len(card.exploits):,} lines still work."
            )
    reasons = (f"{measure}: {why}" for card in cards for measure, why in card.left_out.items())
    yield from (f"Left out, {reason}." for reason in dict.fromkeys(reasons))
    yield f"Cite as: {found.citation}."


def _single_card(card: Scorecard) -> list[Table]:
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
    return [Table("Scorecard", ("Measure", "Figure", "95% interval", "Of"), rows)] if rows else []


def _figures(cards: Sequence[Scorecard], kind: str) -> list[Table]:
    tables = []
    for title, measures in ("Ratings", RATINGS), ("Won starts and exploits", SHARES):
        if measured := [m for m in measures if any(card.figure(m) for card in cards)]:
            header = [kind, *(m.title() if m in FAMILIES else TITLES[m] for m in measured)]
            rows = [[_name(card), *(_cell(card.figure(m)) for m in measured)] for card in cards]
            tables.append(Table(f"{title}, by {kind.lower()}", header, rows))
    return tables


def _name(card: Scorecard) -> str:
    return f"{card.name} ({len(card.runs)} runs)" if card.runs else card.name


def _cell(figure: Elo | Share | None) -> str:
    if isinstance(figure, Share):
        return "{:.3f} ({:.2f}-{:.2f})".format(figure.score, *figure.interval)
    return "-" if figure is None else str(figure)


def scorecard_row(method: str, card: Scorecard) -> dict[str, Any]:
    row: dict[str, Any] = {"method": method, "agent": card.name, "steps": card.steps}
    for measure in ("overall", *FAMILIES, *SHARES):
        figure = card.figure(measure)
        value, (low, high) = dataclasses.astuple(figure)[:2] if figure else (None, (None, None))
        if low is None or high is None:  # A bound is no rating.
            value = None
        name = measure if measure in SHARES else f"elo_{measure}"
        row |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return row | {f"ended_by_{way}": card.endings and card.endings.get(way, 0) for way in ENDINGS}


def scorecard_plots(cards: Sequence[Scorecard]) -> dict[str, Figure]:
    plots = {}
    for stem, measures, unit in ("ratings", RATINGS, "Elo"), ("exact", SHARES, "Share"):
        if not (measured := [m for m in measures if any(card.figure(m) for card in cards)]):
            continue
        figure, (axes,) = new_figure(7, 1.5 + (0.12 * len(measured) + 0.15) * len(cards))
        for place, measure in enumerate(measured):
            values, lows, highs = _series(cards, measure)
            rows = np.arange(len(cards)) + 0.7 * ((place + 0.5) / len(measured) - 0.5)
            style = POINT_STYLE | {"color": COLOURS[place], "fmt": "os^D"[place], "capsize": 0}
            axes.errorbar(
                values, rows, xerr=[values - lows, highs - values], label=TITLES[measure], **style
            )
        axes.set_yticks(range(len(cards)), [plot_label(card.name) for card in cards])
        axes.set(ylim=(len(cards) - 0.5, -0.5), xlabel=f"{unit}, with 95% intervals")
        figure.legend(loc="outside upper center", ncols=len(measured), frameon=False, fontsize=9)
        plots[stem] = figure
    curved = [card for card in cards if card.curve]
    measured = [m for m in ("overall", *SHARES) if any(card.figure(m) for card in curved)]
    if measured:
        plots["curves"], panels = new_figure(max(6, 3 * len(measured)), 3.6, len(measured))
        for axes, measure in zip(panels, measured, strict=True):
            for card in curved:
                steps, (values, *band) = [p.steps for p in card.curve], _series(card.curve, measure)
                (line,) = axes.plot(steps, values, ".-")
                axes.fill_between(steps, *band, color=line.get_color(), alpha=0.2, linewidth=0)
            axes.set(title=TITLES[measure], xlabel="Steps")
            axes.ticklabel_format(axis="x", scilimits=(0, 4))
        names = [plot_label(card.name) for card in curved]
        plots["curves"].legend(
            panels[0].lines, names, loc="outside upper center", ncols=3, frameon=False
        )
    return plots


def _series(cards: Sequence[Scorecard], measure: str) -> Any:
    """Rows of values, lower ends and upper ends. A figure that is only a bound is not drawn."""
    figures: list[Any] = [card.figure(measure) for card in cards]
    unit = "score" if measure in SHARES else "elo"
    rows = [
        (getattr(f, unit), *f.interval) if f and None not in f.interval else [np.nan] * 3
        for f in figures
    ]
    return np.array(rows).T
