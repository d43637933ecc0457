"""What `benchmark` and `exploit` find, with its tables."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oware_agents._solver.solver import solves_quickly
from oware_agents.arena._csv import write_rows
from oware_agents.arena._estimates import Difference
from oware_agents.arena._figures import scorecard_plots, titles_for
from oware_agents.arena._ladder import FAMILIES, RATINGS, scale_warnings
from oware_agents.arena._markup import latex, markdown
from oware_agents.arena._plots import Figure
from oware_agents.arena._rate import PANEL
from oware_agents.arena._replay import Replay
from oware_agents.arena._results import (
    ENDINGS,
    OVER_RUNS,
    PAIRED,
    TWO_WAY,
    WILSON,
    Findings,
    elo_finding,
    ending_columns,
    explained_table,
    few_runs_warning,
    head_to_head_finding,
    versions,
)
from oware_agents.arena._statistics import Elo, Median, Share
from oware_agents.arena._text import MINUS, Page, Table, plus_minus, span
from oware_env import make_game
from oware_env._support.files import PathLike, user_path
from oware_env._support.outputs import write_markup, write_ogn

SHARES = ("accuracy", "conversion", "exploited", "mistakes")
PHASES = ("early", "middle", "late")

_MAIN = (*RATINGS, "accuracy", "conversion", "exploited", "queries")
_HEAD_TO_HEAD = (  # By how many of the two are methods.
    ("two agents", WILSON),
    ("a method and an agent", "Student's t over the runs"),
    ("two methods", TWO_WAY),
)
_DEPTHS_NOTE = "Beside each score, in brackets, is the one that its Elo against minimax predicts."


@dataclass(frozen=True)
class Scorecard:
    """One agent's figures, or their means over the runs of a method. None was not measured.

    Attributes:
        name: The agent's or the method's.
        ratings: On the wide ladder: "overall", and against "minimax", "positional" and "engine".
            The one against "minimax" is what `rate` gives.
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
        misfit: For one agent, as in `Rating`.
        accuracy: Of the game's set of solved positions, those in which its move keeps the true
            result. Oware's are endgames.
        accuracy_by_phase: The same in the set's "early", "middle" and "late" positions.
        queries: The median number of its moves that the adversary asked for to beat it.
        head_to_head: Its score against each agent or method that it was compared with.
        scores: Its score against each rung that it played. A run that skipped one counts as 0.
        expected_scores: For each minimax depth, the score that `ratings["minimax"]` predicts.
        illegal_answers: For one agent, how many of its moves in the solved positions were illegal.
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
    accuracy: Share | None = None
    accuracy_by_phase: dict[str, Share] | None = None
    queries: Median | None = None
    head_to_head: dict[str, Share] | None = None
    scores: dict[str, float] | None = None
    expected_scores: dict[str, float] | None = None
    illegal_answers: int | None = None

    def figure(self, measure: str) -> Elo | Share | Median | None:
        """A share or "queries" by its name, or a rating or a phase's accuracy by its key."""
        if measure in (*SHARES, "queries"):
            return getattr(self, measure)
        return (self.ratings or {}).get(measure) or (self.accuracy_by_phase or {}).get(measure)


@dataclass(frozen=True)
class Benchmark(Findings):
    """What `benchmark` and `exploit` return.

    Attributes:
        settings: All that decides the games.
        results: Every match behind the scorecards.
        scorecards: One for each agent or method, in order.
        differences: Between each method of several runs and each other scorecard. If there is no
            such method, between the first agent and each other.
        depth_elos: What `rate` gives each minimax depth, from `random` on, for the plots.
    """

    scorecards: tuple[Scorecard, ...]
    differences: tuple[Difference, ...]
    depth_elos: tuple[float, ...] = ()
    _replay: Replay | None = field(default=None, compare=False, repr=False, kw_only=True)

    @property
    def findings(self) -> list[str]:
        """For each two that were compared, what was found, in words."""
        head_to_head = {card.name: card.head_to_head or {} for card in self.scorecards}
        titles = titles_for(self.settings)
        return [
            _finding(gaps, head_to_head[gaps[0].first].get(gaps[0].second), titles)
            for gaps in _compared(self)
        ]

    @property
    def citation(self) -> str:
        """All that another person needs to get the same figures."""
        settings, parts = self.settings, []
        if "ladder" in settings:
            parts.append("{games:,} games a family on {ladder}".format_map(settings))
            parts += [f"{n:,} for {name}" for name, n in settings.get("fewer_games", {}).items()]
        if "solved_positions" in settings:
            parts.append("{positions:,} solved positions {solved_positions}".format_map(settings))
            fewer = settings.get("fewer_positions", {})
            parts += [f"the first {n:,} for {name}" for name, n in fewer.items()]
        if "won_starts" in settings:
            parts.append(f"won starts {settings['won_starts']}")
        if "budget" in settings:
            parts.append("{starts:,} starts searched with {budget:,} queries".format_map(settings))
        if "head_to_head_games" in settings and "ladder" not in settings:
            parts.append(f"{max(settings['head_to_head_games']):,} games head to head")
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
        of_cards = [line for card in self.scorecards for line in _warnings(card)]
        return super().warnings + scale_warnings(self.settings) + of_cards

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON, with `findings`, `citation` and the first card's figures."""
        whole = super().to_dict()
        figures = ("ratings", *SHARES, "accuracy_by_phase", "queries", "head_to_head")
        first = {name: whole["scorecards"][0][name] for name in (*figures, "endings", "left_out")}
        return whole | first | {"findings": self.findings, "citation": self.citation}

    def to_markdown(self) -> str:
        """The main table, the differences and their notes as Markdown, with names escaped."""
        return markdown([*self._main_table(), *_differences(self)], self._caption())

    def to_latex(self) -> str:
        """The same for LaTeX, with three scorecards or differences across. It needs booktabs."""
        return latex([*self._main_table(), *_differences_together(self)], self._caption())

    def write_exploits(self, path: PathLike) -> None:
        """Write the games that the adversary found to the file `path`, as OGN."""
        games = (game for each in self._agents() for game in each.exploits)
        write_ogn(user_path(path), "exploits", games)

    def write_csv(self, path: PathLike) -> None:
        """Write a row for every run and checkpoint to the file `path`."""
        rows = [scorecard_row(card.name, a) for card in self.scorecards for a in agents_in(card)]
        kinds = self._intervals().items()
        own = (f"for {kind}, {how}" for kind, how in kinds if kind.startswith("one agent's"))
        method = {"interval_method": f"95%: {'; '.join(own)}"}
        edition = {"solved_positions": self.settings.get("solved_positions")}
        write_rows(user_path(path), [row | edition | method for row in rows])

    def _write_tables(self, folder: Path) -> None:
        super()._write_tables(folder)
        write_markup(folder / "scorecards.md", "markdown", self.to_markdown())
        write_markup(folder / "scorecards.tex", "latex", self.to_latex())
        self.write_csv(folder / "scorecards.csv")
        if "budget" in self.settings:
            self.write_exploits(folder / "exploits.ogn")

    def _to_replay(self) -> tuple[dict[str, str], dict[str, bytes]]:
        if self._replay is None:
            return {}, {}
        return {"command line": self._replay.command}, self._replay.to_files(self.to_dict())

    def _agent_names(self) -> list[str]:
        return self._replay.sources if self._replay else super()._agent_names()

    def _intervals(self) -> dict[str, str]:
        cards, kinds = self.scorecards, {}
        if any(card.ratings for card in cards):
            kinds["one agent's Elo"] = PANEL
        if any(card.figure(share) for card in cards for share in SHARES):
            kinds["one agent's shares"] = "Wilson's"
        if any(card.queries for card in self._agents()):
            kinds["one agent's queries"] = "order statistics"
        if kinds and any(card.runs for card in cards):
            kinds["a method's mean"] = f"{OVER_RUNS}, which assumes normally distributed runs"
        if any(card.runs and card.queries for card in cards):
            kinds["a method's queries"] = "the span of its runs' intervals"
        if any(gap.measure not in ("accuracy", "head_to_head") for gap in self.differences):
            kinds["differences"] = PAIRED
        if any(gap.measure == "accuracy" for gap in self.differences):
            kinds["differences in accuracy"] = "paired by position, with Welch's t over any runs"
        runs = {card.name: len(card.runs) for card in cards}
        for gap in self.differences:
            if gap.measure == "head_to_head":
                methods = sum(runs[name] > 1 for name in (gap.first, gap.second))
                kind, how = _HEAD_TO_HEAD[methods]
                kinds[f"{kind} head to head"] = how
        return kinds

    def _main_table(self) -> list[Table]:
        return _figures(self.scorecards, "Scorecard", _MAIN, titles_for(self.settings))

    def _notes(self) -> list[str]:
        return [*_explanations(self), self._intervals_note(), f"Cite as: {self.citation}."]

    def _caption(self) -> list[str]:
        return [*self.findings, *(f"Warning: {each}" for each in self.warnings), *self._notes()]

    def _agents(self) -> list[Scorecard]:
        return [each for card in self.scorecards for each in agents_in(card)]

    def _page(self) -> Page:
        cards = self.scorecards
        who = f"{len(cards)} scorecards" if len(cards) > 1 else f"Scorecard of {cards[0].name}"
        titles = titles_for(self.settings)
        phases = _figures(cards, titles["accuracy"], PHASES, titles)
        depths = _depths(cards)
        tables = [*self._main_table(), *_differences(self), *phases, *depths]
        notes = [_DEPTHS_NOTE, *self._notes()] if depths else self._notes()
        runs = [run for card in cards for run in card.runs]
        details = [*_figures(runs, "Run", _MAIN, titles), *_endings(cards)]
        headline = f"{who} at {self.settings['game']}"
        caption = "Small dots and thin lines are single runs." if runs else ""
        return Page(headline, self.findings, tables, notes, details, caption)

    def _plots(self) -> dict[str, Figure]:
        return scorecard_plots(self.scorecards, self.depth_elos, titles_for(self.settings))


def as_typed(found: Benchmark, command: str) -> Benchmark:
    """The same benchmark, whose report states this command line."""
    assert found._replay
    return dataclasses.replace(found, _replay=found._replay._replace(command=command))


def agents_in(card: Scorecard) -> Iterator[Scorecard]:
    """The cards of single agents: every checkpoint of every run."""
    for run in card.runs or [card]:
        yield from run.curve or [run]


def _warnings(card: Scorecard) -> Iterator[str]:
    yield from few_runs_warning(card.name, len(card.runs))
    if illegal := sum(each.illegal_answers or 0 for each in agents_in(card)):
        yield f"{card.name} answered {illegal:,} solved positions illegally, which counts as wrong."
    if any(None in rating.interval for run in card.runs for rating in (run.ratings or {}).values()):
        yield (
            f"a run of {card.name} won or lost every game against a family. A mean with that run "
            "has only a bound, and is not compared."
        )
    if len(lengths := {run.steps for run in card.runs}) > 1:
        steps = ", ".join(sorted(f"{n:,}" if n is not None else "unknown" for n in lengths))
        yield f"the runs of {card.name} end at different steps: {steps}."


def grouping(checkpoints: Sequence[int]) -> str:
    """From the number of checkpoints in each run, such as "5 runs, 1 checkpoint each"."""
    fewest, most = min(checkpoints), max(checkpoints)
    count = str(most) if fewest == most else f"{fewest} to {most}"
    noun = "checkpoint" if most == 1 else "checkpoints"
    if len(checkpoints) == 1:
        return f"1 run, {count} {noun}"
    return f"{len(checkpoints)} runs, {count} {noun} each"


def _compared(found: Benchmark) -> Iterator[list[Difference]]:
    """The differences between each two that were compared."""
    for _, gaps in itertools.groupby(found.differences, lambda gap: (gap.first, gap.second)):
        yield list(gaps)


def _finding(gaps: list[Difference], head_to_head: Share | None, titles: dict[str, str]) -> str:
    """The verdict rests on one measure, the first, so that it errs no more often than that does."""
    gap = gaps[0]
    if gap.measure == "overall":
        sentence = elo_finding(gap, "overall", head_to_head)
        against = [each for each in gaps if each.measure in FAMILIES and each.sign * gap.sign < 0]
        if against:
            other = gap.second if gap.sign > 0 else gap.first
            sentence += f" {other} is stronger against {' and '.join(g.measure for g in against)}."
        return sentence
    if gap.measure == "head_to_head":
        assert head_to_head
        return head_to_head_finding(gap.first, gap.second, head_to_head)
    style = _style(gap)
    figures = f"{gap.difference:{style}} ({span(gap.interval, style)})"
    verb = {1: "is above", 0: "could not be told apart from", -1: "is below"}[gap.sign]
    return f'{gap.first} {verb} {gap.second} in "{titles[gap.measure]}": {figures}.'


def _style(gap: Difference) -> str:
    return "+z,.0f" if gap.measure in RATINGS else "+z.3f"


def _figures(
    cards: Sequence[Scorecard], title: str, measures: Sequence[str], titles: dict[str, str]
) -> list[Table]:
    """A row for each card, if there is any of these figures."""
    measured = [m for m in measures if any(card.figure(m) for card in cards)]
    if not measured:
        return []
    rows = [[_name(card), *(_cell(card.figure(m)) for m in measured)] for card in cards]
    return [Table(title, [title, *(titles[m] for m in measured)], rows, wide=True)]


def _name(card: Scorecard) -> str:
    return f"{card.name} ({len(card.runs)} runs)" if card.runs else card.name


def _cell(figure: Elo | Share | Median | None) -> str:
    if isinstance(figure, Share):
        return plus_minus(figure.score, figure.interval)
    return "-" if figure is None else str(figure)


def _differences(found: Benchmark) -> Iterator[Table]:
    titles = titles_for(found.settings)
    for gaps in _compared(found):
        title = f"{gaps[0].first} {MINUS} {gaps[0].second}"
        rows = []
        for gap in gaps:
            if gap.measure != "mistakes":
                style = _style(gap)
                figures = format(gap.difference, style), span(gap.interval, style)
                rows.append([titles[gap.measure], *figures])
        yield Table(title, [title, "Difference", "95% interval"], rows)


def _differences_together(found: Benchmark) -> list[Table]:
    """One table with a row for each comparison, which takes less of a page."""
    titles = titles_for(found.settings)
    measured = {gap.measure for gap in found.differences}
    measures = [measure for measure in (*_MAIN, "head_to_head") if measure in measured]
    rows = []
    for gaps in _compared(found):
        cells = {g.measure: plus_minus(g.difference, g.interval, _style(g)) for g in gaps}
        name = f"{gaps[0].first} {MINUS} {gaps[0].second}"
        rows.append([name, *(cells.get(measure, "-") for measure in measures)])
    header = ["Difference", *(titles[measure] for measure in measures)]
    return [Table("Differences", header, rows, wide=True)] if rows else []


def _depths(cards: Sequence[Scorecard]) -> list[Table]:
    """The score against each minimax depth that was played, beside what the rating predicts."""
    rated = [card for card in cards if card.scores and card.expected_scores]
    if not rated:
        return []
    played = {rung for card in rated for rung in card.scores or ()}
    depths = [rung for rung in rated[0].expected_scores or () if rung in played]

    def cell(card: Any, rung: str) -> str:
        score = f"{card.scores[rung]:.2f}" if rung in card.scores else "-"
        return f"{score} ({card.expected_scores[rung]:.2f})"

    rows = [[card.name, *(cell(card, rung) for rung in depths)] for card in rated]
    title = "Score (and expected)"
    table = Table(f"{title} against each depth", [title, *depths], rows, wide=True)
    return list(table.narrowed())  # Fifteen columns are too many for the HTML page too.


def _endings(cards: Sequence[Scorecard]) -> list[Table]:
    rated = {card.name: card.endings for card in cards if card.endings}
    if not rated:
        return []
    columns = {"Games ended by": list(rated)} | ending_columns(list(rated.values()))
    return [explained_table("How the rated games ended", columns)]


def _explanations(found: Benchmark) -> Iterator[str]:
    cards, settings = found.scorecards, found.settings
    for card in cards:
        if card.runs or card.steps is not None:
            yield f"{card.name}: {grouping([len(run.curve) or 1 for run in card.runs or [card]])}."
    if any(card.ratings for card in cards):
        yield (
            'Elo is a rating against all the families of opponents, and each "Against" is the Elo '
            "against one family. Random play is 0."
        )
    if any(card.accuracy for card in cards):
        kind = "endgames" if settings["endgames_only"] else "positions"
        phases = (
            f"{low}-{high} ({phase})" for phase, (low, high) in settings["phase_seeds"].items()
        )
        yield (
            f"{titles_for(settings)['accuracy']} is the share of moves that keep the true result, "
            f"in solved {kind} where the choice matters. Seeds on the board: {', '.join(phases)}."
        )
    if any(card.conversion for card in cards):
        starts = "openings" if solves_quickly(make_game(settings["game"])) else "late positions"
        yield f"Converts is the share of won {starts} that it wins against perfect play."
    if any(card.exploited for card in cards):
        goal = "won" if settings["searched_from"] == "openings" else "saved a lost game"
        yield (
            f"Exploited is the share of starts at which an adversary {goal}, a lower bound. "
            "The adversary may ask for the agent's move in any position. Queries is the median "
            "number that it needed, so more is better."
        )
    if any(gap.measure == "head_to_head" for gap in found.differences):
        yield "The difference head to head is the first one's score minus the second's."
    methods = {card.name for card in cards if card.runs}
    verdicts = (gaps[0] for gaps in _compared(found))
    if any(gap.sign == 0 and {gap.first, gap.second} & methods for gap in verdicts):
        yield "Methods that could not be told apart need not be equal. More runs would show more."
    for card in cards:
        if card.repeatable is not None and card.repeatable < len(card.exploits):
            yield (
                f"{card.name} is stochastic, and the adversary foresees its dice: with fresh ones, "
                f"{card.repeatable:,} of its {len(card.exploits):,} lines still work."
            )
    reasons = (f"{measure}: {why}" for card in cards for measure, why in card.left_out.items())
    yield from (f"Left out, {reason}." for reason in dict.fromkeys(reasons))
    yield "After ± is the distance to the further end of the figure's interval."


def scorecard_row(method: str, card: Scorecard) -> dict[str, Any]:
    row: dict[str, Any] = {"method": method, "agent": card.name, "steps": card.steps}
    for measure in (*RATINGS, *SHARES, *PHASES, "queries"):
        figure = card.figure(measure)
        value, (low, high) = dataclasses.astuple(figure)[:2] if figure else (None, (None, None))
        name = f"accuracy_{measure}" if measure in PHASES else measure
        if measure in RATINGS:
            name = f"elo_{measure}"
            if low is None or high is None:  # A bound is no rating.
                value = None
        row |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return row | {f"ended_by_{way}": card.endings and card.endings.get(way, 0) for way in ENDINGS}
