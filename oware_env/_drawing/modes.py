"""An environment's `render_mode`, and the window that "human" opens."""

import io
import os
import sys
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._core.state import State
from oware_env._drawing.picture import paint, scene
from oware_env._drawing.text import board_text
from oware_env._support.checks import one_of

_POLL_SECONDS = 0.02


class Window:
    def __init__(self, frames_a_second: float) -> None:
        import tkinter

        self._root = tkinter.Tk(className="oware-env")
        self._root.title("oware-env")
        self._root.resizable(False, False)
        self._root.protocol("WM_DELETE_WINDOW", self.close)
        self._picture = tkinter.PhotoImage(master=self._root)
        tkinter.Label(self._root, image=self._picture, borderwidth=0).pack()
        self._frame_seconds = 1 / frames_a_second
        self._open = True

    def show(self, state: State) -> None:
        """Draw `state` and hold it for a frame. Once closed, the window lets the program run on."""
        if not self._open:
            return
        until = time.monotonic() + self._frame_seconds
        pixels = io.BytesIO()
        paint(scene(state)).save(pixels, "PPM")
        self._picture.configure(data=pixels.getvalue(), format="PPM")
        self._root.update()
        while self._open and time.monotonic() < until:
            time.sleep(_POLL_SECONDS)
            self._root.update()

    def close(self) -> None:
        if self._open:
            self._open = False
            self._root.destroy()


def open_window(frames_a_second: float) -> Window | None:
    """A new window, or None without a display, Tk or Pillow."""
    if not _may_have_display():
        return None
    try:
        import tkinter

        import PIL.Image  # noqa: F401
    except ImportError:
        return None
    try:
        return Window(frames_a_second)
    except tkinter.TclError:
        return None


def _may_have_display() -> bool:
    if sys.platform in ("darwin", "win32"):
        return "SSH_CONNECTION" not in os.environ
    return bool(os.environ.get("DISPLAY"))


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
