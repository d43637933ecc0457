"""Progress on stderr: a bar on a terminal, and an occasional line in a log."""

import sys
import time
from contextlib import suppress
from typing import Any, Self

from oware_env._support.text import printable

_SECONDS_BETWEEN_LINES = 15


def say(line: str) -> None:
    """Print a line on stderr. No work is lost for want of someone to read it."""
    if sys.stderr:
        with suppress(OSError):
            print(line, file=sys.stderr, flush=True)


class Progress:
    """Counts `unit`s of work towards `total`, within a `with` block. Any thread may advance it."""

    def __init__(self, doing: str, total: float, unit: str, shown: bool = True) -> None:
        self.doing, self.total, self.done = doing, total, 0.0
        self._unit, self._last_line = unit, time.monotonic()
        self._bar: Any = _new_bar() if shown and _has_room_for_a_bar() else None
        self._logs = shown and not self._bar

    def __enter__(self) -> Self:
        if self._bar:
            self._task = self._bar.add_task(printable(self.doing), total=None, count="")
            self._bar.start()
        elif self.doing:
            self.log(f"oware-env: {self.doing}")
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def __str__(self) -> str:
        return f"{self.done:,.0f} of {self.total:,.0f} {self._unit}"

    def advance(self, amount: float) -> None:
        self.done += amount
        if self._bar:
            shown = {"description": printable(self.doing), "count": str(self)}
            self._bar.update(self._task, total=self.total, completed=self.done, **shown)
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self.log(f"{self} {self.doing and f'({self.doing})'}")

    def log(self, line: str) -> None:
        """Print a line that a bar would make needless."""
        if self._logs:
            self.say(printable(line))

    def say(self, line: str) -> None:
        """Print a line that stays, above any bar."""
        self._last_line = time.monotonic()
        say(line)


def _has_room_for_a_bar() -> bool:
    # While one bar is up, rich stands in for stderr. A second would draw over it.
    return bool(sys.stderr and sys.stderr.isatty()) and not hasattr(sys.stderr, "rich_proxied_file")


def _new_bar() -> Any:
    from rich import console, progress, table

    # A label that could not wrap would squeeze the bar and the time off a narrow terminal.
    label = progress.TextColumn("{task.description}", markup=False, table_column=table.Column())
    count = progress.TextColumn("{task.fields[count]}")
    columns = label, progress.BarColumn(), count, progress.TimeRemainingColumn()
    screen = console.Console(stderr=True, soft_wrap=True)
    return progress.Progress(
        *columns, console=screen, transient=True, redirect_stdout=False, refresh_per_second=4
    )
