"""A progress bar on a terminal, and nothing elsewhere."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

Advance = Callable[[str, float], None]
"""Takes what is being measured, and how many processes are done."""

_REDRAW_S = 0.2


@contextlib.contextmanager
def display(label: str, total: int | None) -> Iterator[Advance]:
    if not sys.stderr.isatty():
        yield lambda _operation, _done: None
        return
    columns = (
        TextColumn(f"{label} {{task.fields[number]}}" + (f"/{total}" if total else "")),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    # Drawn only between batches: a refresh thread would interrupt the timed core.
    bar = Progress(*columns, console=Console(stderr=True), auto_refresh=False, transient=True)
    with bar:
        task, drawn = bar.add_task("", total=total, number=1), 0.0

        def advance(operation: str, done: float) -> None:
            nonlocal drawn
            if time.monotonic() - drawn > _REDRAW_S:
                drawn = time.monotonic()
                bar.update(task, description=operation, completed=done, number=int(done) + 1)
                bar.refresh()

        yield advance
