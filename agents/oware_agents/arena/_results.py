"""The result of one match, and `Findings`, on which each command's result is built."""

import dataclasses
import importlib.metadata
import json
import platform
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oware_agents.arena._csv import write_rows
from oware_agents.arena._estimates import Difference, lead_of
from oware_agents.arena._html import PAGE, html, replace_report
from oware_agents.arena._players import depth_in
from oware_agents.arena._plots import (
    GREY,
    POINT_STYLE,
    Figure,
    depth_axis,
    error_bars,
    interval_plot,
    new_figure,
    pdf,
    plot_label,
    png,
)
from oware_agents.arena._statistics import Share, without_bounds
from oware_agents.arena._text import Printed, Table, duration, opening_text, percent, span
from oware_env import Termination
from oware_env._support.files import PathLike, user_path

FORFEIT = "illegal_move"
ENDINGS = (*(reason.value for reason in Termination), FORFEIT)

FORMAT_VERSION = 1
FEW_RUNS = 3

# How intervals are found, as the outputs say it.
WILSON = "Wilson's, over pairs of games"
OVER_RUNS = "Student's t over the runs, with the sampling error that they share"
PAIRED = "paired by opening, with Welch's t over any runs"
TWO_WAY = "a two-way analysis of variance over the runs of both"

_ENDING_TITLES = {
    "majority": "Majority",
    "quiet_limit": "Quiet",
    "no_legal_move": "No move",
    "empty_row": "Empty row",
    "repetition": "Repeat",
    "illegal_move": "Forfeit",
}
_COLUMN_MEANINGS = {
    "Margin": "the mean lead in seeds of the agent named first",
    "Distinct": "how many of the games differ",
    "Illegal": "its illegal moves",
    "A move": "its mean thinking time",
    "Majority": "a player took over half of the seeds",
    "Quiet": "too many moves passed without a capture",
    "No move": "a player had no legal move",
    "Empty row": "a player's pits were empty",
    "Repeat": "a position came again",
    "Forfeit": "a player moved illegally",
}


@dataclass(frozen=True)
class SeatResult:
    """The agent's games from one seat.

    Attributes:
        wins: The games that it won.
        draws: The games that it drew.
        losses: The games that it lost.
        score: Its points a game: 1 for a win, 1/2 for a draw.
    """

    wins: int
    draws: int
    losses: int
    score: float


@dataclass(frozen=True)
class MatchResult:
    """How an agent did against one opponent. `==` compares the games, and not the timings.

    Attributes:
        agent: The agent's name.
        opponent: The opponent's name.
        games: How many were played.
        wins: The games that it won.
        draws: The games that it drew.
        losses: The games that it lost.
        score: Its points a game: 1 for a win, 1/2 for a draw.
        interval: A 95% interval for the score.
        pairs: How many pairs of games gave the agent 0, 1/2, 1, 3/2 and 2 points.
        seats: Its games as player 0, who moves first, and as player 1.
        mean_margin: Its seeds minus the opponent's, over the games that nobody forfeited.
        mean_length: Moves a game, with the opening.
        endings: How many games ended in each way.
        distinct_games: How many different sequences of moves were played.
        illegal_moves: The games that the agent forfeited.
        opponent_illegal_moves: The same for the opponent.
        first_illegal_move: What the agent did wrong in its first forfeit, or None.
        opponent_first_illegal_move: The same for the opponent.
        seconds_per_move: The agent's mean thinking time.
        opponent_seconds_per_move: The same for the opponent.
        unmasked_illegal: For a policy, the share of moves whose choice without the mask was
            illegal.
        opponent_unmasked_illegal: The same for the opponent.
        unchecked_games: Games from a store that nothing shows to be these players' own.
        replaced_moves: Illegal moves that gave way to random ones, under `on_illegal="random"`.
        opponent_replaced_moves: The same for the opponent.
    """

    agent: str
    opponent: str
    games: int
    wins: int
    draws: int
    losses: int
    score: float
    interval: tuple[float, float]
    pairs: tuple[int, ...]
    seats: tuple[SeatResult, SeatResult]
    mean_margin: float | None
    mean_length: float
    endings: dict[str, int]
    distinct_games: int
    illegal_moves: int
    opponent_illegal_moves: int
    first_illegal_move: str | None
    opponent_first_illegal_move: str | None
    seconds_per_move: float = field(compare=False)
    opponent_seconds_per_move: float = field(compare=False)
    unmasked_illegal: float | None = field(default=None, compare=False)
    opponent_unmasked_illegal: float | None = field(default=None, compare=False)
    unchecked_games: int = field(default=0, compare=False)
    replaced_moves: int = 0
    opponent_replaced_moves: int = 0


@dataclass(frozen=True)
class Findings(Printed):
    """The matches of one run."""

    settings: dict[str, Any]
    """All that decides the games."""
    results: tuple[MatchResult, ...]

    @property
    def warnings(self) -> list[str]:
        """Whatever a reader should know before trusting the figures."""
        each = (warning for result in self.results for warning in _warnings(result))
        return [*_illegal_play(self.results), *each]

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON data, which is what `--json` prints."""
        head = {"format": f"oware-{self.settings['command']}", "version": FORMAT_VERSION}
        tail = {"intervals": self._intervals(), "warnings": self.warnings, "versions": versions()}
        public = {key: part for key, part in dataclasses.asdict(self).items() if key[0] != "_"}
        whole = head | public | tail
        return without_bounds(json.loads(json.dumps(whole, allow_nan=False)))

    def write_csv(self, path: PathLike) -> None:
        """Write a row for each match to the file `path`."""
        write_rows(user_path(path), [match_row(result) for result in self.results])

    def write_report(self, folder: PathLike, *, force: bool = False) -> Path:
        """Write report.html, plots as PNG and PDF, CSV and JSON. This needs the [report] extra.

        The report of a benchmark also holds its command and its agents' weights, for `verify`.

        Args:
            folder: Where to write. An earlier report's files there go, and no others.
            force: Whether to replace other files that are in the way.

        Returns:
            The path of the page.

        Raises:
            FileExistsError: If a file is in the way. Nothing has been written then.
            ValueError: If an agent was played from the weights of the earlier report there.
        """
        with tempfile.TemporaryDirectory() as draft:
            self._write_tables(Path(draft))
            files = {file.name: file.read_bytes() for file in sorted(Path(draft).iterdir())}
        images = {}
        for name, figure in self._plots().items():
            images[name] = files[f"{name}.png"] = png(figure)
            files[f"{name}.pdf"] = pdf(figure)
        files["results.json"] = json.dumps(self.to_dict(), indent=2).encode()
        facts, to_replay = self._to_replay()
        files |= to_replay
        page = html(self._page(), self.warnings, facts | self.settings | versions(), images, files)
        replace_report(user_path(folder), page.encode(), files, force, self._agent_names())
        return user_path(folder) / PAGE

    def _to_replay(self) -> tuple[dict[str, str], dict[str, bytes]]:
        """The facts and the files that let others play it again."""
        return {}, {}

    def _agent_names(self) -> list[str]:
        return [name for result in self.results for name in (result.agent, result.opponent)]

    def _intervals(self) -> dict[str, str]:
        """For each kind of figure, how its intervals are found."""
        return {"scores": WILSON}

    def _intervals_note(self) -> str:
        methods = " ".join(f"For {kind}: {how}." for kind, how in self._intervals().items())
        return f"Intervals are 95%. {methods}"

    def _write_tables(self, folder: Path) -> None:
        if self.results:
            Findings.write_csv(self, folder / "results.csv")  # A subclass may write other rows.

    def _plots(self) -> dict[str, Figure]:
        return {"scores": score_plot(self.results)}


def versions() -> dict[str, str]:
    packages = {name: importlib.metadata.version(name) for name in ("oware-env", "numpy", "numba")}
    return packages | {"python": platform.python_version()}


def _illegal_play(results: Iterable[MatchResult]) -> Iterator[str]:
    """One warning for each player at fault, however many it met."""
    forfeits: dict[str, list[tuple[int, int, str, str | None]]] = defaultdict(list)
    replaced = Counter[str]()
    for r in results:
        for name, other, count, first in (
            (r.agent, r.opponent, r.illegal_moves, r.first_illegal_move),
            (r.opponent, r.agent, r.opponent_illegal_moves, r.opponent_first_illegal_move),
        ):
            forfeits[name].append((count, r.games, other, first))
        replaced[r.agent] += r.replaced_moves
        replaced[r.opponent] += r.opponent_replaced_moves
    for name, matches in forfeits.items():
        counts, games, others, firsts = zip(*matches, strict=True)
        if any(counts):
            whom = others[0] if len(met := set(others)) == 1 else f"{len(met)} opponents"
            yield (
                f"{name} forfeited {sum(counts):,} of {sum(games):,} games against {whom} by "
                f"playing illegally. The first time: {next(filter(None, firsts))}"
            )
    for name, count in replaced.items():
        if count:
            yield f"{count:,} illegal moves of {name} were replaced by random ones."


def _warnings(result: MatchResult) -> Iterator[str]:
    agent, opponent = result.agent, result.opponent
    if result.unchecked_games:
        yield (
            f"{result.unchecked_games:,} games of {agent} against {opponent} come from the store "
            "and were not played again, so it cannot tell whether an agent has changed since. "
            "A version label (version= or --agent-version) vouches for them."
        )
    forfeits = result.illegal_moves + result.opponent_illegal_moves  # Early ones all look alike.
    yield from repeats_warning(agent, opponent, result.distinct_games, result.games, forfeits)


def repeats_warning(
    agent: str, opponent: str, distinct: int, games: int, forfeits: int = 0
) -> Iterator[str]:
    """If few games are distinct. An agent against itself rightly plays each game twice."""
    if (complete := games - forfeits) > 4 and distinct <= max(complete // 4, 2):
        yield (
            f"{agent} and {opponent} repeat themselves: only {distinct:,} of {games:,} games are "
            "distinct, so the result speaks for those lines alone. More opening moves would vary "
            "them."
        )


def few_runs_warning(name: str, runs: int) -> Iterator[str]:
    if 1 < runs < FEW_RUNS:
        yield (
            f"{name} has only {runs} runs, which say little about the variance between seeds, "
            f"so its intervals are wide. Train {FEW_RUNS} or more."
        )


def elo_finding(gap: Difference, where: str, head_to_head: Share | None) -> str:
    """A sentence on a difference in Elo, and one on how the two did against each other."""
    low, high = gap.interval
    leader, other = (gap.second, gap.first) if gap.sign < 0 else (gap.first, gap.second)
    if gap.sign == 0:
        found = (
            f"{leader} and {other} could not be told apart {where}: "
            f"{gap.difference:+z,.0f} Elo ({span(gap.interval, '+z,.0f')})."
        )
    else:
        lead = span((low, high) if gap.sign > 0 else (-high, -low), ",.0f")
        size = f"{abs(gap.difference):,.0f} Elo ({lead})"
        found = f"{leader} is {size} stronger than {other} {where}."
    if head_to_head is None:
        return found
    own = mirrored(head_to_head) if gap.sign < 0 else head_to_head
    return f"{found} {head_to_head_finding(leader, other, own)}"


def head_to_head_finding(first: str, second: str, share: Share) -> str:
    """A sentence on how the two did against each other, where `share` is the first's score."""
    sign = lead_of(first, second, share).sign
    verb = {1: "beats", 0: "could not be told apart from", -1: "loses to"}[sign]
    score = f"{share.score:.3f} ({span(share.interval)})"
    return f"Head to head, {first} {verb} {second}, scoring {score}."


def mirrored(share: Share) -> Share:
    """The other side's score."""
    low, high = share.interval
    return Share(1 - share.score, (1 - high, 1 - low), share.trials)


def openings_remark(found: Findings) -> str:
    masked = any(result.unmasked_illegal is not None for result in found.results)
    start = opening_text(found.settings["opening_moves"])
    remark = f"Seat-swapped pairs from {start}, seed {found.settings['seed']}."
    if masked:
        remark += " Unmasked is how often the agent's choice without the mask was illegal."
    return remark


def score_cells(result: Any, interval: tuple[float, float] | None = None) -> list[str]:
    """The wins, draws, losses and score, and then the interval if there is one."""
    cells = [f"{count:,}" for count in (result.wins, result.draws, result.losses)]
    cells.append(f"{result.score:.3f}")
    if interval:
        cells.append("{:.3f}-{:.3f}".format(*interval))
    return cells


def detail_tables(
    results: Sequence[MatchResult], matches: Sequence[str] | None = None
) -> list[Table]:
    """How the games went. Rows are named by opponent, or by `matches`."""
    names = {"Match": matches} if matches else {"Opponent": [r.opponent for r in results]}
    masked = any(result.unmasked_illegal is not None for result in results)
    play = {
        "Margin": ["-" if r.mean_margin is None else f"{r.mean_margin:+.1f}" for r in results],
        "Distinct": [f"{r.distinct_games:,}" for r in results],
        "Illegal": [f"{r.illegal_moves:,}" for r in results],
        **({"Unmasked": [percent(r.unmasked_illegal) for r in results]} if masked else {}),
        "A move": [duration(r.seconds_per_move) for r in results],
    }
    endings = ending_columns([{way: n / r.games for way, n in r.endings.items()} for r in results])
    # With the extra column, 80 characters would leave no room for the names.
    apart = {"Games": play, "How they ended": endings}
    parts = apart if masked else {"Games, and how they ended": play | endings}
    return [explained_table(title, names | columns) for title, columns in parts.items()]


def explained_table(title: str, columns: Mapping[str, Sequence[str]]) -> Table:
    """A table of these columns, with a key to those whose headings need one."""
    key = (f"{name}: {_COLUMN_MEANINGS[name]}." for name in columns if name in _COLUMN_MEANINGS)
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)), key=" ".join(key))


def ending_columns(rows: Sequence[dict[str, float]]) -> dict[str, list[str]]:
    """From each row's shares of games, a column for each way that any of them ended."""
    return {
        heading: [percent(row.get(way, 0)) for row in rows]
        for way, heading in _ENDING_TITLES.items()
        if any(way in row for row in rows)
    }


def match_row(result: MatchResult) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, value in dataclasses.asdict(result).items():
        if name == "interval":
            row["score_low"], row["score_high"] = value
        elif name == "pairs":
            row |= {f"pairs_with_{half / 2:g}_points": count for half, count in enumerate(value)}
        elif name == "seats":
            row |= {f"seat_{n}_{key}": value[n][key] for n in (0, 1) for key in value[n]}
        elif name == "endings":
            row |= {f"ended_by_{ending}": value.get(ending, 0) for ending in ENDINGS}
        else:
            row[name] = value
    return row | {"interval_method": f"95%: {WILSON}"}


def score_plot(results: Sequence[MatchResult]) -> Figure:
    """Score against depth if every opponent is a rung, and otherwise a row for each."""
    title = f"{plot_label(results[0].agent)}: score, with Wilson's 95% intervals"
    depths = {depth_in(result.opponent): result for result in results}
    if None in depths or len(depths) < max(len(results), 2):
        figure, axes = interval_plot([(r.opponent, r.score, r.interval) for r in results], title)
        axes.axvline(0.5, color=GREY, linewidth=0.8)
        axes.set(xlim=(-0.02, 1.02), xlabel="Score")
        return figure
    figure, (axes,) = new_figure(7, 3.8)
    order = sorted(depth or 0 for depth in depths)
    scores = [depths[depth].score for depth in order]
    errors = error_bars(scores, [depths[depth].interval for depth in order])
    axes.errorbar(order, scores, errors, **POINT_STYLE | {"fmt": "o-"})
    axes.axhline(0.5, color=GREY, linewidth=0.8)
    axes.set(ylim=(-0.02, 1.02), ylabel="Score", title=title)
    depth_axis(axes, order)
    return figure
