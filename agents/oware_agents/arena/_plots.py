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
COLOURS = "#222222", BLUE, ORANGE, "#2e8b57"
POINT_STYLE = {"fmt": "o", "color": BLUE, "capsize": 3, "markersize": 5}
_LONGEST_LABEL = 30


def png(figure: Figure, software: str | None = None) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables spell such names out.
        figure.savefig(image, format="png", dpi=110, metadata={"Software": software})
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
