"""An environment's `render_mode`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._core.state import State
from oware_env._drawing.pixels import paint
from oware_env._drawing.scene import scene
from oware_env._drawing.text import board_text
from oware_env._drawing.window import Window, open_window
from oware_env._support.checks import one_of

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2

Frame = str | NDArray[np.uint8] | None


class Renderer:
    """Draws states in one mode, or not at all for None. A copy opens a window of its own."""

    def __init__(self, mode: str | None) -> None:
        self.mode = one_of("render_mode", mode, [None, *RENDER_MODES])
        self._window: Window | None = None
        self._sought_window = False

    def render(self, state: State) -> Frame:
        """Text for "ansi" and pixels for "rgb_array". "human" shows the state and returns None."""
        if self.mode == "ansi":
            return board_text(state)
        if self.mode == "rgb_array":
            return np.array(paint(scene(state)))
        if self.mode == "human":
            self._show(state)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._window, self._sought_window = None, False

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self.mode,)

    def _show(self, state: State) -> None:
        if not self._sought_window:
            self._window, self._sought_window = open_window(RENDER_FPS), True
        if self._window is None:
            print(board_text(state), end="\n\n", flush=True)
        else:
            self._window.show(state)
