"""Progress on stderr: a bar on a terminal, and an occasional line in a log."""

import sys
import time

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from oware_env._drawing.text import printable

_SECONDS_BETWEEN_LINES = 15


class Meter:
    def __init__(self, wanted: bool) -> None:
        self._wanted = wanted
        self._done = self._total = self._reported = 0
        self._label = ""
        self._last_line = time.monotonic()
        self._bar: Progress | None = None
        if wanted and sys.stderr.isatty():
            label = TextColumn("{task.description}", markup=False)
            columns = label, BarColumn(), MofNCompleteColumn(), "games", TimeElapsedColumn()
            console = Console(stderr=True)
            self._bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
            self._task = self._bar.add_task("", total=None)
            self._bar.start()

    def expect(self, games: int) -> None:
        self._total += games
        if self._bar:
            self._bar.update(self._task, total=self._total)

    def advance(self, games: int, opponent: str) -> None:
        self._done += games
        self._label = f"against {printable(opponent)[:28]}"
        if self._bar:
            self._bar.update(self._task, completed=self._done, description=self._label)
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._report(f", now {self._label}")

    def say(self, text: str) -> None:
        if self._wanted:
            print(printable(text), file=sys.stderr, flush=True)

    def close(self, finished: bool) -> None:
        if self._bar:
            self._bar.stop()
        elif finished and self._reported != self._done:
            self._report("")

    def _report(self, remark: str) -> None:
        self.say(f"played {self._done:,} of {self._total:,} games{remark}")
        self._last_line, self._reported = time.monotonic(), self._done
