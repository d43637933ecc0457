"""What the plots share. They are drawn without pyplot, so a caller's backend is left alone."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from oware_env._support.checks import require
from oware_env._support.text import printable

Figure = Any

BLUE, ORANGE, GREY = "#1f5f99", "#c8551b", "#777777"
_COLOURS = BLUE, ORANGE, "#2e8b57", "#8b4a9e", "#b8860b", "#222222"
_MARKERS = "os^DvPX"
POINT_STYLE = {"fmt": "o", "color": BLUE, "capsize": 3, "markersize": 5}
_LONGEST_LABEL = 30
_LEGEND_KEY_INCHES, _LEGEND_ROW_INCHES, _LETTER_INCHES = 0.65, 0.21, 0.085


def png(figure: Figure, software: str | None = None) -> bytes:
    return _saved(figure, format="png", dpi=150, metadata={"Software": software})


def pdf(figure: Figure) -> bytes:
    # Publishers refuse Matplotlib's usual Type 3 fonts.
    with require("matplotlib", "report").rc_context({"pdf.fonttype": 42}):
        return _saved(figure, format="pdf", metadata={"CreationDate": None})


def _saved(figure: Figure, **options: Any) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables spell such names out.
        figure.savefig(image, **options)
    return image.getvalue()


def new_figure(width: float, height: float, panels: int = 1) -> tuple[Figure, Any]:
    figures = require("matplotlib.figure", "report")
    figure = figures.Figure((width, height), layout="constrained")
    for axes in (row := figure.subplots(1, panels, squeeze=False)[0]):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e8e8e8")
        axes.set_axisbelow(True)
    return figure, row


def interval_plot(rows: Sequence[tuple[str, float, Any]], title: str) -> tuple[Figure, Any]:
    names, values, intervals = zip(*rows, strict=True)
    figure, (axes,) = new_figure(7, 1.3 + 0.36 * len(rows))
    axes.errorbar(values, range(len(rows)), xerr=error_bars(values, intervals), **POINT_STYLE)
    axes.set_yticks(range(len(rows)), map(plot_label, names))
    axes.set(ylim=(len(rows) - 0.5, -0.5), title=title)
    return figure, axes


def style_of(series: int) -> dict[str, str]:
    """A colour, and a marker that tells the series apart in greyscale too."""
    return {"color": _COLOURS[series % len(_COLOURS)], "marker": _MARKERS[series % len(_MARKERS)]}


def legend_above(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """In as many columns as fit, with the figure made taller for its rows.

    The labels are given, since Matplotlib would leave out one that starts with "_".
    """
    column = _LEGEND_KEY_INCHES + _LETTER_INCHES * max(map(len, labels))
    columns = max(int(figure.get_figwidth() / column), 1)
    more_rows = (len(labels) - 1) // columns
    figure.set_figheight(figure.get_figheight() + _LEGEND_ROW_INCHES * more_rows)
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, frameon=False)


def error_bars(values: Sequence[float], intervals: Sequence[Any]) -> Any:
    return np.abs(np.transpose(intervals) - np.array(values))


def depth_axis(axes: Any, depths: Sequence[int]) -> None:
    axes.set_xticks(depths)
    axes.set_xlabel("Minimax depth (0 is random)" if 0 in depths else "Minimax depth")


def bound_suffix(interval: tuple[float | None, float | None]) -> str:
    low, high = interval
    if high is None:
        return " (at least)"
    return " (at most)" if low is None else ""


def plot_label(name: str) -> str:
    """A name cut to fit, and escaped: Matplotlib reads text between dollars as mathematics."""
    text, half = printable(name), _LONGEST_LABEL // 2
    short = text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"
    return short.replace("$", r"\$")
