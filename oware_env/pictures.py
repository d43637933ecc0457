"""Pictures of states and of whole games. All but `text` and `svg` need the [render] extra."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from oware_env._core.notation import SIDES
from oware_env._core.state import State
from oware_env._drawing.picture import board_svg, paint, scene
from oware_env._drawing.text import board_text
from oware_env._support.checks import InputTypeError, real_number, require, shown
from oware_env._support.files import user_path
from oware_env._support.outputs import blank_seal, sealing
from oware_env.records import Record
from oware_env.records._writing import move_labels

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = ["rgb_array", "svg", "text", "write_gif"]

_MOST_FRAMES = 2_000  # Pillow keeps every frame in memory until it writes.
_SHORTEST_FRAME, _LONGEST_FRAME, _ENDING = 0.02, 60.0, 3.0


def text(state: State, names: Sequence[str] = SIDES) -> str:
    """The state in plain ASCII, as `render_mode="ansi"` gives it, with the players' names.

    Args:
        state: The position to draw.
        names: South's name and North's.

    Returns:
        The lines of the board, and one that says who is to move or how the game ended.

    Raises:
        TypeError: `state` is not a `State`.
        ValueError: There are not two names.
    """
    if isinstance(names, str) or len(names) != len(SIDES):
        raise ValueError(f"names must be South's and North's, not {shown(names)}")
    return board_text(_checked(state), names)


def svg(state: State) -> str:
    """The state as an SVG document.

    Args:
        state: The position to draw.

    Returns:
        The text of an `<svg>` element.

    Raises:
        TypeError: `state` is not a `State`.
    """
    return board_svg(_checked(state))


def rgb_array(state: State) -> NDArray[np.uint8]:
    """The state as pixels, as `render_mode="rgb_array"` gives them.

    Args:
        state: The position to draw.

    Returns:
        An array of shape (336, 640, 3).

    Raises:
        TypeError: `state` is not a `State`.
        ImportError: Pillow is not installed.
    """
    return np.array(paint(scene(_checked(state))))


def write_gif(path: str | os.PathLike[str], record: Record, *, seconds: float = 0.8) -> None:
    """Write the game as a looping GIF.

    Args:
        path: The file to make or replace.
        record: The game, of up to 2,000 moves.
        seconds: How long each move is shown, from 0.02 to 60.

    Raises:
        TypeError: `record` is not one `Record`.
        ValueError: The game is too long, or `seconds` is out of range.
        ImportError: Pillow is not installed.
    """
    if not isinstance(record, Record):
        raise InputTypeError(f"write_gif takes one Record, not {shown(record)}")
    real_number("seconds", seconds, _SHORTEST_FRAME, _LONGEST_FRAME)
    if (moves := len(record.moves)) > _MOST_FRAMES:
        raise ValueError(f"a GIF shows at most {_MOST_FRAMES:,} moves, not {moves:,}")
    holds = [round(1000 * held) for held in [seconds] * moves + [max(seconds, _ENDING)]]
    with sealing(user_path(path)) as scratch:
        frames = _frames(record)
        next(frames).save(
            scratch,
            "GIF",
            save_all=True,
            append_images=frames,
            duration=holds if moves else holds[0],
            loop=0,
            comment=blank_seal("gif"),
        )


def _frames(record: Record) -> Iterator["Image"]:
    """The state before each move with its pit marked, then the last state.

    They share one palette, so that the file holds only what changes.
    """
    images = require("PIL.Image", "render")
    names = [record.tags.get(side, side) for side in SIDES]
    every_colour = paint(scene(record.game.initial_state(), names, chosen=0))
    palette = every_colour.quantize(255, images.Quantize.MAXCOVERAGE, kmeans=1)
    marks = [*zip(record.moves, move_labels(record), strict=True), (None, "")]
    for state, (action, label) in zip(record.states(), marks, strict=True):
        frame = paint(scene(state, names, action, label))
        yield frame.quantize(palette=palette, dither=images.Dither.NONE)


def _checked(state: State) -> State:
    if not isinstance(state, State):
        raise InputTypeError(f"expected a State, not {shown(state)}")
    return state
