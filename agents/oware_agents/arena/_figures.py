"""The plots of scorecards."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from oware_agents.arena._ladder import FAMILIES, RATINGS
from oware_agents.arena._players import depth_in
from oware_agents.arena._plots import (
    GREY,
    Figure,
    depth_axis,
    legend_above,
    new_figure,
    plot_label,
    style_of,
)
from oware_agents.arena._statistics import Elo, Share

if TYPE_CHECKING:
    from oware_agents.arena._scorecard import Scorecard

TITLES = {
    "overall": "Elo",
    **{family: f"Against {family}" for family in FAMILIES},
    "accuracy": "Accuracy",
    "early": "Early",
    "middle": "Middle",
    "late": "Late",
    "conversion": "Converts",
    "exploited": "Exploited",
    "queries": "Queries",
    "mistakes": "Mistakes",
    "head_to_head": "Head to head",
}

_SHARES = ("accuracy", "conversion", "exploited")
_WIDTH = 7.0  # Inches: the width of a page's text.
_LABELS_APART = 0.045  # Of an axis.


def titles_for(settings: dict[str, Any]) -> dict[str, str]:
    """What each figure of a run is called."""
    return TITLES | {"accuracy": "Endgame accuracy"} if settings.get("endgames_only") else TITLES


def scorecard_plots(
    cards: Sequence["Scorecard"], depth_elos: Sequence[float], titles: dict[str, str]
) -> dict[str, Figure]:
    plots = {}
    curved = [card for card in cards if card.curve]
    if measures := _measured(curved, ("overall", "accuracy", "conversion")):
        plots["curves"] = _curves(cards, measures, depth_elos, titles)
    if measures := _measured(cards, RATINGS):
        plots["ratings"] = _intervals(cards, measures, depth_elos, titles)
    if any(card.expected_scores for card in cards):
        plots["scores"] = _depths(cards)
    if measures := _measured(cards, _SHARES):
        plots["exact"] = _intervals(cards, measures, (), titles)
    return plots


def _measured(cards: Sequence["Scorecard"], measures: Sequence[str]) -> list[str]:
    return [measure for measure in measures if any(card.figure(measure) for card in cards)]


def _curves(
    cards: Sequence["Scorecard"],
    measures: list[str],
    depth_elos: Sequence[float],
    titles: dict[str, str],
) -> Figure:
    """Each method's mean against steps of training, with its band and each run's own trace."""
    figure, panels = new_figure(_WIDTH, 3.2 if len(measures) > 1 else 3.8, len(measures))
    for axes, measure in zip(panels, measures, strict=True):
        means = []
        for series, card in enumerate(cards):  # A card has one colour in every plot.
            if not card.curve:
                continue
            style, (values, *band) = style_of(series), _series(card.curve, measure)
            steps = [point.steps for point in card.curve]
            means += axes.plot(steps, values, linewidth=1.8, markersize=4, **style)
            axes.fill_between(steps, *band, color=style["color"], alpha=0.15, linewidth=0)
            for run in card.runs:
                trace = [point.steps for point in run.curve], _series(run.curve, measure)[0]
                axes.plot(*trace, color=style["color"], linewidth=0.6, alpha=0.6)
        axes.set(title=titles[measure], xlabel="Steps")
        axes.xaxis.set_major_formatter(_short_count)
        if measure == "overall":
            _depth_lines(axes, depth_elos)
        else:
            axes.set_ylim(max(axes.get_ylim()[0], 0), min(axes.get_ylim()[1], 1))
    legend_above(figure, means, [plot_label(card.name) for card in cards if card.curve])
    return figure


def _intervals(
    cards: Sequence["Scorecard"],
    measures: list[str],
    depth_elos: Sequence[float],
    titles: dict[str, str],
) -> Figure:
    """For each measure, each card's figure and interval, with a small dot for each run."""
    width = min(_WIDTH, 2.5 + 1.5 * len(measures))
    figure, (axes,) = new_figure(width, 3.3)
    drawn = []
    for series, card in enumerate(cards):
        style, gap = style_of(series), min(0.7 / len(cards), 0.2)
        places = np.arange(len(measures)) + gap * (series - (len(cards) - 1) / 2)
        values, lows, highs = np.hstack([_series([card], measure) for measure in measures])
        errors = values - lows, highs - values
        drawn.append(axes.errorbar(places, values, errors, ls="", ms=5, capsize=2, **style))
        for run in card.runs:
            own = [_series([run], measure)[0, 0] for measure in measures]
            axes.plot(places + gap / 3, own, ".", color=style["color"], markersize=3, alpha=0.7)
    labels = ["Overall" if measure == "overall" else titles[measure] for measure in measures]
    axes.set_xticks(range(len(measures)), labels)
    axes.set_xlim(-0.5, len(measures) - 0.5)
    axes.set_ylabel(f"{'Elo' if depth_elos else 'Share'}, with 95% intervals")
    axes.xaxis.grid(False)
    if depth_elos:
        _depth_lines(axes, depth_elos)
    legend_above(figure, drawn, [plot_label(card.name) for card in cards])
    return figure


def _depths(cards: Sequence["Scorecard"]) -> Figure:
    """The score against each minimax depth, beside the curve that the rating there predicts."""
    figure, (axes,) = new_figure(_WIDTH, 3.6)
    drawn, labels = [], []
    for series, card in enumerate(cards):
        if not (card.scores and card.expected_scores):
            continue
        rungs = sorted(card.expected_scores, key=lambda rung: depth_in(rung) or 0)
        style, depths = style_of(series), range(len(rungs))
        for each in [*card.runs, card]:
            scores = [(each.scores or {}).get(rung, np.nan) for rung in rungs]
            if each is card:
                drawn += axes.plot(depths, scores, linewidth=1.8, markersize=4, **style)
            else:
                axes.plot(depths, scores, color=style["color"], linewidth=0.6, alpha=0.6)
        expected = [card.expected_scores[rung] for rung in rungs]
        axes.plot(depths, expected, "--", color=style["color"], linewidth=1)
        labels.append(plot_label(card.name))
    drawn += axes.plot([], [], "--", color=GREY, linewidth=1)
    axes.set(ylim=(-0.02, 1.02), ylabel="Score")
    depth_axis(axes, depths)
    legend_above(figure, drawn, [*labels, "Expected from its rating"])
    return figure


def _depth_lines(axes: Any, depth_elos: Sequence[float]) -> None:
    """A line for each minimax depth in view. If few are, the view takes in the nearest two."""
    bottom, top = axes.get_ylim()
    if sum(bottom <= elo <= top for elo in depth_elos) < 2:
        nearest = sorted(depth_elos, key=lambda elo: abs(elo - (bottom + top) / 2))[:2]
        bottom, top = min(bottom, *nearest), max(top, *nearest)
    room, labelled = _LABELS_APART * (top - bottom), dict[float, str]()
    for depth, elo in enumerate(depth_elos):
        if bottom <= elo <= top and (not labelled or elo - max(labelled) >= room):
            axes.axhline(elo, color=GREY, linewidth=0.6, linestyle=":", zorder=0)
            labelled[elo] = f"depth {depth}" if depth else "random"
    axes.set_ylim(bottom - room, top + room)
    axes.yaxis.grid(False)
    right = axes.secondary_yaxis("right")
    right.set_yticks(list(labelled), list(labelled.values()), color=GREY, fontsize=8)
    right.spines["right"].set_visible(False)
    right.tick_params(length=0)


def _short_count(count: float, _position: int) -> str:
    for size, unit in (1e6, "M"), (1e3, "k"):
        if abs(count) >= size:
            return f"{count / size:g}{unit}"
    return f"{count:g}"


def _series(cards: Sequence["Scorecard"], measure: str) -> Any:
    """Rows of values, lower ends and upper ends. A figure that is only a bound is not drawn."""
    rows = np.full((len(cards), 3), np.nan)
    for row, card in enumerate(cards):
        figure = card.figure(measure)
        if isinstance(figure, Share):
            rows[row] = figure.score, *figure.interval
        elif isinstance(figure, Elo) and None not in figure.interval:
            rows[row] = figure.elo, *figure.interval
    return rows.T
