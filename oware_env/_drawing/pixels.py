"""The board as an image, drawn by Pillow with no display."""

import functools
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from oware_env._drawing.scene import HEIGHT, WIDTH, Box, Label
from oware_env._support.checks import require

if TYPE_CHECKING:
    from PIL.Image import Image

_SMOOTHING = 2  # Pillow's shapes have hard edges, so they are drawn larger and reduced.
_ANCHORS = {"start": "lm", "middle": "mm", "end": "rm"}
_WIDER_ALPHABETS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf")


def paint(shapes: Iterable[Box | Label]) -> "Image":
    image = require("PIL.Image", "render").new("RGB", (WIDTH * _SMOOTHING, HEIGHT * _SMOOTHING))
    pen = require("PIL.ImageDraw", "render").Draw(image)
    for shape in shapes:
        x, y = shape.x * _SMOOTHING, shape.y * _SMOOTHING
        if isinstance(shape, Label):
            font = _font(shape.size * _SMOOTHING, shape.text.isascii())
            pen.text((x, y), shape.text, shape.colour, font, _ANCHORS[shape.align])
        else:
            across, down = shape.width * _SMOOTHING / 2, shape.height * _SMOOTHING / 2
            corners = (x - across, y - down, x + across, y + down)
            if shape.width == shape.height == 2 * shape.radius:
                pen.ellipse(corners, shape.colour)
            else:
                pen.rounded_rectangle(corners, shape.radius * _SMOOTHING, shape.colour)
    return image.reduce(_SMOOTHING)


@functools.cache
def _font(size: int, ascii_only: bool) -> Any:
    """Pillow's own font, which is the same everywhere, unless a name needs more letters."""
    fonts = require("PIL.ImageFont", "render")
    for name in () if ascii_only else _WIDER_ALPHABETS:
        with suppress(OSError):
            return fonts.truetype(name, size)
    return fonts.load_default(size)
