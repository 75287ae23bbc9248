"""What every table shares: 100 columns, colour only on a terminal, and text that stays text."""

import contextlib
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import Protocol

from rich.console import Console
from rich.text import Text

from cuda_overhead.system import printable
from cuda_overhead.system.text import encodable

WIDTH = 100

Cell = str | Text
Rows = Iterable[Sequence[Cell]]


class Output(Protocol):
    """Where text is printed: this module, or markdown.py."""

    def folded(self, summary: str) -> contextlib.AbstractContextManager[None]: ...

    def show(self, line: Cell = "", style: str = "") -> None: ...

    def paragraph(self, text: str, style: str = "", indent: str = "") -> None: ...

    def command(self, text: str) -> None: ...

    def listing(self, lines: Sequence[str]) -> None: ...

    def table(self, headers: Sequence[str], rows: Rows, left: int = 1) -> None: ...


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Leave the error to the caller. rich would exit with 1, which means "over budget"."""
        raise BrokenPipeError


def show(line: Cell = "", style: str = "") -> None:
    text = Text(printable(line), style) if isinstance(line, str) else line
    text.rstrip()
    _Console(force_terminal=sys.stdout.isatty(), soft_wrap=True).print(text)


def paragraph(text: str, style: str = "", indent: str = "") -> None:
    lines = textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent * 2,
        break_on_hyphens=False,
    )
    for line in lines:
        show(line, style)


def command(text: str) -> None:
    """Print a command on one line, however long, so that it can be copied."""
    show(f"  {text}")
    show()


def listing(lines: Sequence[str]) -> None:
    """Print lines of source as they are."""
    for line in lines:
        show(line)
    show()


def table(headers: Sequence[str], rows: Rows, left: int = 1) -> None:
    """The first `left` columns are names. A long name gets one whole line, to be copied."""
    cells = [[Text(encodable(header), "bold") for header in headers]]
    cells += [[Text(printable(c)) if isinstance(c, str) else c for c in row] for row in rows]
    widths = [max(len(row[column]) for row in cells) for column in range(len(headers))]
    spare = WIDTH - sum(widths)
    gap = " " * (2 if spare >= 2 * (len(widths) - 1) else 1)
    widths[0] = max(0, min(widths[0], widths[0] + spare - len(gap) * (len(widths) - 1)))
    for row in cells:
        if len(row[0]) > widths[0]:
            show(row[0].plain)
            row[0] = Text()
        for column, cell in enumerate(row):
            cell.align("left" if column < left else "right", widths[column])
        show(Text(gap).join(row))


def folded(summary: str) -> contextlib.AbstractContextManager[None]:
    """A terminal folds nothing, so the summary is a heading."""
    paragraph(summary, "bold")
    return contextlib.nullcontext()


def shortened(line: str) -> str:
    return line if len(line) <= WIDTH else f"{line[: WIDTH - 1]}…"


def duration(ns: float, sign: str = "", largest_ns: float = 0.0) -> str:
    """A time as text: in ns with no unit, until the largest of its row is too long for that."""
    if (size := max(abs(ns), largest_ns)) < 99_999.5:
        return f"{ns:{sign}z.1f}" if abs(ns) < 9.95 else f"{ns:{sign},.0f}"
    value, unit = (ns / 1e3, "µs") if size < 999_500 else (ns / 1e6, "ms")
    return f"{value:{sign}z.{(abs(value) < 99.95) + (abs(value) < 0.995)}f}{unit}"


def amount(value: float, unit: str, sign: str = "", largest: float = 0.0) -> str:
    """Format a result of any kind, with its unit."""
    if unit == "ns":
        return text if (text := duration(value, sign, largest)).endswith("s") else f"{text} ns"
    return f"{value:{sign},.0f} {unit}" if abs(value) >= 1000 else f"{value:{sign}.4g} {unit}"
