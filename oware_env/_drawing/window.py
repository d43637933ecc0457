"""A window that shows one state after another, at a pace that the eye can follow."""

import io
import os
import sys
import time

from oware_env._core.state import State
from oware_env._drawing.pixels import paint
from oware_env._drawing.scene import scene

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
