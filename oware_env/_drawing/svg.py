"""The board as SVG, which needs no drawing library. Notebooks show states this way."""

from html import escape

from oware_env._core.state import State
from oware_env._drawing.scene import HEIGHT, WIDTH, Box, Label, scene
from oware_env._drawing.text import status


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
