"""The picture of a state: a list of shapes, drawn as SVG or by Pillow with no display."""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

from oware_env._core.notation import SIDES, move_letter
from oware_env._core.state import State
from oware_env._drawing.text import status
from oware_env._support.checks import require
from oware_env._support.text import printable

if TYPE_CHECKING:
    from PIL.Image import Image

WIDTH, HEIGHT = 640, 336  # Multiples of 16, which video encoders want.

_PAPER, _INK, _FAINT_INK = "#faf5ea", "#33261a", "#7a6a58"
_WOOD, _WOOD_EDGE, _HOLLOW, _HOLLOW_SHADE = "#a5693a", "#74451f", "#5d361a", "#452711"
_ON_WOOD, _LEGAL, _CHOSEN = "#fff8e8", "#e6bd7a", "#5fe0d0"
_SEEDS = ("#e9e2c6", "#c5d1a2", "#dbc796", "#b2c2a4")

_PIT_RADIUS, _PIT_SPACING = 32, 74
_ROW_Y, _COUNT_Y, _LETTER_Y, _NAME_Y = (200, 124), (249, 76), (284, 42), (314, 18)
_MIDDLE_Y = 162
_ENDS, _STORE_INSET = 176, 47  # The wood beyond the pits, and from its edge to a store's middle.
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_LONGEST_NAME = 24


class Box(NamedTuple):
    """A rectangle about a centre, with corners so round that it may be a circle."""

    x: float
    y: float
    width: float
    height: float
    radius: float
    colour: str


class Label(NamedTuple):
    """Text about a centre line. `align` is "start", "middle" or "end"."""

    x: float
    y: float
    text: str
    size: int
    colour: str
    align: str = "middle"


def scene(
    state: State, names: Sequence[str] = SIDES, chosen: int | None = None, caption: str = ""
) -> Iterator[Box | Label]:
    """The shapes from back to front. `chosen` marks the action about to be played."""
    pits = state.game.pits
    length = pits * _PIT_SPACING + _ENDS
    yield Box(WIDTH / 2, HEIGHT / 2, WIDTH, HEIGHT, 0, _PAPER)
    yield Box(WIDTH / 2, _MIDDLE_Y + 4, length, 212, 46, _WOOD_EDGE)
    yield Box(WIDTH / 2, _MIDDLE_Y, length, 212, 46, _WOOD)
    rings = dict.fromkeys(state.game.legal_moves(state), _LEGAL)
    if chosen is not None:
        rings = {chosen: _CHOSEN}
    for player in (0, 1):
        yield from _store(player, state.stores[player], length)
        for action in range(pits):
            ring = rings.get(action) if player == state.turn else None
            yield from _pit(player, action, pits, state.board[pits * player + action], ring)
    yield Label(WIDTH - 16, _NAME_Y[0], _shortened(names[0]), 15, _INK, "end")
    yield Label(16, _NAME_Y[1], _shortened(names[1]), 15, _INK, "start")
    yield Label(16, _NAME_Y[0], caption or status(state), 15, _INK, "start")
    yield Label(WIDTH - 16, _NAME_Y[1], str(state.game), 13, _FAINT_INK, "end")


def _pit(
    player: int, action: int, pits: int, seeds: int, ring: str | None
) -> Iterator[Box | Label]:
    column = pits - 1 - action if player else action
    x, y = WIDTH / 2 + (column - (pits - 1) / 2) * _PIT_SPACING, _ROW_Y[player]
    if ring:
        yield _circle(x, y, _PIT_RADIUS + (4 if ring == _CHOSEN else 2), ring)
    yield from _hollow(x, y, 2 * _PIT_RADIUS, seeds)
    yield Label(x, _COUNT_Y[player], str(seeds), 18, _ON_WOOD)
    yield Label(x, _LETTER_Y[player], move_letter(player, action), 14, _FAINT_INK)


def _store(player: int, seeds: int, length: int) -> Iterator[Box | Label]:
    x = WIDTH / 2 + (length / 2 - _STORE_INSET) * (-1 if player else 1)
    yield from _hollow(x, _MIDDLE_Y, 140, seeds)
    yield Label(x, _COUNT_Y[player], str(seeds), 22, _ON_WOOD)


def _hollow(x: float, y: float, height: float, seeds: int) -> Iterator[Box]:
    width = 2 * _PIT_RADIUS
    yield Box(x, y, width, height, _PIT_RADIUS, _HOLLOW_SHADE)
    yield Box(x, y + 2, width - 3, height - 4, _PIT_RADIUS - 2, _HOLLOW)
    # A sunflower's spiral keeps each seed in its place as more arrive, until they must shrink.
    stretch = math.sqrt(height / width)
    step = min(6.6, 24 * stretch / math.sqrt(max(seeds, 1)))
    for seed in range(seeds):
        distance, angle = step * math.sqrt(seed + 0.5), seed * _GOLDEN_ANGLE + x + y
        across, down = distance * math.cos(angle) / stretch, distance * math.sin(angle) * stretch
        yield _circle(x + across, y + down + 1, 0.8 * step + 0.6, _HOLLOW_SHADE)
        yield _circle(x + across, y + down, 0.8 * step, _SEEDS[seed % len(_SEEDS)])


def _circle(x: float, y: float, radius: float, colour: str) -> Box:
    return Box(x, y, 2 * radius, 2 * radius, radius, colour)


def _shortened(name: str) -> str:
    name = printable(name)
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."


def board_svg(state: State) -> str:
    title = escape(f"{state.game} {state}: {status(state)}")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" '
        f'style="max-width:100%" font-family="sans-serif" role="img"><title>{title}</title>'
        f"{''.join(map(_element, scene(state)))}</svg>"
    )


def _element(shape: Box | Label) -> str:
    if isinstance(shape, Label):
        return (
            f'<text x="{shape.x:g}" y="{shape.y:g}" dy=".35em" font-size="{shape.size}" '
            f'text-anchor="{shape.align}" fill="{shape.colour}">{escape(shape.text)}</text>'
        )
    return (
        f'<rect x="{shape.x - shape.width / 2:.1f}" y="{shape.y - shape.height / 2:.1f}" '
        f'width="{shape.width:.1f}" height="{shape.height:.1f}" rx="{shape.radius:.1f}" '
        f'fill="{shape.colour}"/>'
    )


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
