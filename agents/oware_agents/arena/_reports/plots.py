"""The arena's figures. They are drawn without pyplot, so a caller's backend is left alone."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from oware_agents.arena._reports.scorecards import RATINGS, TITLES
from oware_agents.arena._results.findings import Comparison, Findings
from oware_agents.arena._results.ladder import Ladder, by_depth
from oware_agents.arena._results.match import MatchResult
from oware_agents.arena._results.rating import Rating
from oware_agents.arena._results.rungs import depth_in
from oware_agents.arena._results.scorecard import SHARES, Benchmark, Scorecard
from oware_agents.arena._results.standings import Tournament, measured
from oware_agents.arena._statistics.scores import expected_score
from oware_env._support.checks import require
from oware_env._support.seals import blank_seal
from oware_env._support.text import printable

Figure = Any

_BLUE, _ORANGE, _GREY = "#1f5f99", "#c8551b", "#777777"
_COLOURS = "#222222", _BLUE, _ORANGE, "#2e8b57"
_POINTS = {"fmt": "o", "color": _BLUE, "capsize": 3, "markersize": 5}
_LONGEST_LABEL = 30


def plots_of(found: Findings) -> dict[str, Figure]:
    """The figures of a report, by the stems of their files."""
    match found:
        case Comparison():
            return {"comparison": comparison_plot(found)}
        case Rating():
            return {"rating": rating_plot(found), "scores": score_plot(found.results)}
        case Benchmark():
            return scorecard_plots(found.scorecards)
        case Tournament():
            return {"ratings": standings_plot(found), "cross-table": cross_plot(found)}
    return {"scores": score_plot(found.results)}


def png(figure: Figure, software: str | None = None) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables spell such names out.
        figure.savefig(image, format="png", dpi=110, metadata={"Software": software})
    return image.getvalue()


def score_plot(results: Sequence[MatchResult]) -> Figure:
    """Score against depth if every opponent is a rung, and otherwise a row for each."""
    title = f"{_label(results[0].agent)}: score with 95% intervals"
    depths = {depth_in(result.opponent): result for result in results}
    if None in depths or len(depths) < max(len(results), 2):
        figure, axes = _rows([(r.opponent, r.score, r.interval) for r in results], title)
        axes.axvline(0.5, color=_GREY, linewidth=0.8)
        axes.set(xlim=(-0.02, 1.02), xlabel="Score")
        return figure
    figure, (axes,) = _figure(7, 3.8)
    order = sorted(depth or 0 for depth in depths)
    scores = [depths[depth].score for depth in order]
    errors = _errors(scores, [depths[depth].interval for depth in order])
    axes.errorbar(order, scores, errors, **_POINTS | {"fmt": "o-"})
    axes.axhline(0.5, color=_GREY, linewidth=0.8)
    axes.set(ylim=(-0.02, 1.02), ylabel="Score", title=title)
    _depth_axis(axes, order)
    return figure


def rating_plot(rating: Rating) -> Figure:
    figure, (axes,) = _figure(7, 3.8)
    depths = range(len(rating.rung_elos))
    axes.plot(depths, rating.rung_elos, "o-", color=_BLUE, markersize=5, label="Ladder")
    label = _label(rating.settings["agent"]) + _bound_sign(rating.interval)
    style = ":" if None in rating.interval else "-"
    axes.axhline(rating.elo, color=_ORANGE, linestyle=style, label=label)
    (low, high), (bottom, top) = rating.interval, axes.get_ylim()
    bottom, top = min(bottom, (low or rating.elo) - 100), max(top, (high or rating.elo) + 100)
    band = bottom if low is None else low, top if high is None else high
    axes.axhspan(*band, color=_ORANGE, alpha=0.2, linewidth=0)
    axes.set(ylim=(bottom, top), ylabel="Elo", title=rating.summary)
    axes.legend(axes.lines, [line.get_label() for line in axes.lines], loc="lower right")
    _depth_axis(axes, depths)
    return figure


def standings_plot(tournament: Tournament) -> Figure:
    rows = []
    for standing in tournament.standings:
        if measured(standing)[0] is None:
            sweep = "won all" if standing.score else "lost all"
            rows.append((f"{standing.agent} ({sweep})", np.nan, standing.interval))
        else:
            rows.append((standing.agent, standing.elo, standing.interval))
    figure, axes = _rows(rows, "Ratings with 95% intervals")
    axes.set_xlabel("Elo, relative to the mean of the field")
    return figure


def cross_plot(tournament: Tournament) -> Figure:
    table = tournament.cross_table
    scores = np.array([[table[a].get(b, np.nan) for b in table] for a in table])
    figure, (axes,) = _figure(max(7, 3 + 0.5 * len(table)), 1.3 + 0.42 * len(table))
    axes.imshow(scores, cmap="RdBu", vmin=-0.1, vmax=1.1, aspect="auto")
    for (row, column), score in np.ndenumerate(scores):
        if row != column:
            ink = "white" if abs(score - 0.5) > 0.35 else "black"
            axes.text(column, row, f"{score:.2f}", ha="center", va="center", color=ink)
    places = range(len(table))
    axes.set_xticks(places, [str(place + 1) for place in places])
    axes.set_yticks(places, [f"{place}. {_label(name)}" for place, name in enumerate(table, 1)])
    axes.set_title("Score of each row against each column")
    axes.grid(False)
    axes.spines[:].set_visible(False)
    return figure


def comparison_plot(comparison: Comparison) -> Figure:
    (result,), margin = comparison.results, comparison.settings["margin"]
    rows = [(result.agent, result.score, comparison.interval)]
    figure, axes = _rows(rows, f"Score against {_label(result.opponent)}")
    axes.axvspan(expected_score(-margin), expected_score(margin), color=_GREY, alpha=0.2)
    axes.axvline(0.5, color=_GREY, linewidth=0.8)
    axes.set_xlabel(f"Score (shaded: within {margin:g} Elo of even)")
    return figure


def scorecard_plots(cards: Sequence[Scorecard]) -> dict[str, Figure]:
    plots = {}
    for stem, measures, unit in ("ratings", RATINGS, "Elo"), ("exact", SHARES, "Share"):
        if not (shown := [m for m in measures if any(card.figure(m) for card in cards)]):
            continue
        figure, (axes,) = _figure(7, 1.5 + (0.12 * len(shown) + 0.15) * len(cards))
        for place, measure in enumerate(shown):
            values, lows, highs = _series(cards, measure)
            rows = np.arange(len(cards)) + 0.7 * ((place + 0.5) / len(shown) - 0.5)
            style = _POINTS | {"color": _COLOURS[place], "fmt": "os^D"[place], "capsize": 0}
            axes.errorbar(
                values, rows, xerr=[values - lows, highs - values], label=TITLES[measure], **style
            )
        axes.set_yticks(range(len(cards)), [_label(card.name) for card in cards])
        axes.set(ylim=(len(cards) - 0.5, -0.5), xlabel=f"{unit}, with 95% intervals")
        figure.legend(loc="outside upper center", ncols=len(shown), frameon=False, fontsize=9)
        plots[stem] = figure
    curved = [card for card in cards if card.curve]
    shown = [m for m in ("overall", *SHARES) if any(card.figure(m) for card in curved)]
    if shown:
        plots["curves"], panels = _figure(max(6, 3 * len(shown)), 3.6, len(shown))
        for axes, measure in zip(panels, shown, strict=True):
            for card in curved:
                steps, (values, *band) = [p.steps for p in card.curve], _series(card.curve, measure)
                (line,) = axes.plot(steps, values, ".-")
                axes.fill_between(steps, *band, color=line.get_color(), alpha=0.2, linewidth=0)
            axes.set(title=TITLES[measure], xlabel="Steps")
            axes.ticklabel_format(axis="x", scilimits=(0, 4))
        names = [_label(card.name) for card in curved]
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


def ladder_png(ladders: Sequence[Ladder]) -> bytes:
    """The ladders side by side, each on its own scale, with its added agents in the margin."""
    figure, panels = _figure(max(6.5, 4 * len(ladders)), 4, len(ladders))
    for axes, ladder in zip(panels, ladders, strict=True):
        depths, elos = range(len(by_depth(ladder))), [rung.elo for rung in by_depth(ladder)]
        errors = _errors(elos, [rung.interval for rung in by_depth(ladder)])
        axes.errorbar(depths, elos, errors, **_POINTS | {"fmt": "o-", "markersize": 3})
        others = [r for r in ladder.rungs if depth_in(r.name) is None and "noisy" not in r.name]
        top = 1.06 * max(rung.elo for rung in ladder.rungs + ladder.agents)
        end, height = len(depths) - 0.5, np.inf
        for agent in sorted([*others, *ladder.agents], key=lambda agent: -agent.elo):
            height = min(agent.elo, height - 0.045 * top)  # Labels give way to those above.
            line = [-0.5, end, end + 0.7], [agent.elo, agent.elo, height]
            axes.plot(*line, color=_ORANGE, linewidth=0.7, clip_on=False, zorder=1)
            text = _label(agent.name) + _bound_sign(agent.interval)
            axes.text(end + 0.9, height, text, va="center", size=8, color=_ORANGE)
        axes.set(title=str(ladder.game).capitalize(), xlim=(-0.5, end))
        axes.set(xticks=depths[::2], xlabel="Minimax depth (0 is random)")
    panels[0].set_ylabel("Elo")
    return png(figure, blank_seal("plot"))


def _figure(width: float, height: float, panels: int = 1) -> tuple[Figure, Any]:
    figures = require("matplotlib.figure", "report")
    figure = figures.Figure((width, height), layout="constrained")
    for axes in (row := figure.subplots(1, panels, squeeze=False)[0]):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e8e8e8")
        axes.set_axisbelow(True)
    return figure, row


def _rows(rows: Sequence[tuple[str, float, Any]], title: str) -> tuple[Figure, Any]:
    names, values, intervals = zip(*rows, strict=True)
    figure, (axes,) = _figure(7, 1.3 + 0.36 * len(rows))
    axes.errorbar(values, range(len(rows)), xerr=_errors(values, intervals), **_POINTS)
    axes.set_yticks(range(len(rows)), map(_label, names))
    axes.set(ylim=(len(rows) - 0.5, -0.5), title=title)
    return figure, axes


def _errors(values: Sequence[float], intervals: Sequence[Any]) -> Any:
    return np.abs(np.transpose(intervals) - np.array(values))


def _depth_axis(axes: Any, depths: Sequence[int]) -> None:
    axes.set_xticks(depths)
    axes.set_xlabel("Minimax depth" + " (0 is random)" * (0 in depths))


def _bound_sign(interval: tuple[float | None, float | None]) -> str:
    low, high = interval
    if high is None:
        return " (at least)"
    return " (at most)" if low is None else ""


def _label(name: str) -> str:
    """A name cut to fit, and escaped: Matplotlib reads text between dollars as mathematics."""
    text, half = printable(name), _LONGEST_LABEL // 2
    short = text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"
    return short.replace("$", r"\$")
