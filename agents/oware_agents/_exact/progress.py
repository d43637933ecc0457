"""A progress bar on stderr, or a single line where stderr is not a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(doing: str, total: float, shown: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes each amount of work done. Any thread may call it."""
    if not (shown and sys.stderr and sys.stderr.isatty()):
        if shown:
            print(f"oware-env: {doing}", file=sys.stderr)
        yield lambda _amount: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(escape(doing), total=total)
        yield lambda amount: progress.advance(task, amount)
