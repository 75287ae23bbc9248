"""What every table shares: 100 columns, colour only on a terminal, and text that stays text."""

import io
import json
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

from rich.console import Console
from rich.text import Text

WIDTH = 100
NULL_LABEL = (
    "NULL DRIVER: no GPU did any work. Overheads are lower bounds, and C times are not CUDA's."
)

Cell = str | Text


class Output(Protocol):
    """This module, or markdown.py."""

    def heading(self, data: dict[str, Any]) -> None: ...

    def show(self, line: Cell = "", style: str = "") -> None: ...

    def paragraph(self, text: str, style: str = "", indent: str = "") -> None: ...

    def table(
        self, headers: Sequence[str], rows: Iterable[Sequence[Cell]], left: int = 1
    ) -> None: ...


def printable(text: str) -> str:
    """A stored reason or a commit's subject must not be able to drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def show(line: Cell = "", style: str = "") -> None:
    text = Text(printable(line), style) if isinstance(line, str) else line
    text.rstrip()
    Console(force_terminal=sys.stdout.isatty(), soft_wrap=True).print(text)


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


def table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], left: int = 1) -> None:
    """The first `left` columns are names. A name too long for the width gets a line of its own."""
    cells = [[Text(header, "bold") for header in headers]]
    cells += [[Text(printable(c)) if isinstance(c, str) else c for c in row] for row in rows]
    widths = [max(len(row[column]) for row in cells) for column in range(len(headers))]
    spare = WIDTH - sum(widths)
    gap = " " * (2 if spare >= 2 * (len(widths) - 1) else 1)
    widths[0] = max(0, min(widths[0], widths[0] + spare - len(gap) * (len(widths) - 1)))
    for row in cells:
        if len(row[0]) > widths[0]:
            paragraph(row[0].plain)
            row[0] = Text()
        for column, cell in enumerate(row):
            cell.align("left" if column < left else "right", widths[column])
        show(Text(gap).join(row))


def duration(ns: float, sign: str = "") -> str:
    """In ns with no unit, until that would take over six characters."""
    size = abs(ns)
    if size < 9.95:
        return f"{ns:{sign}z.1f}"
    if size < 99_999.5:
        return f"{ns:{sign},.0f}"
    value, unit = (ns / 1e3, "µs") if size < 999_500 else (ns / 1e6, "ms")
    return f"{value:{sign}.{1 if abs(value) < 99.95 else 0}f}{unit}"


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=1, allow_nan=False))


def heading(data: dict[str, Any]) -> None:
    for text, style in heading_lines(data):
        paragraph(text, style)
    show()


def heading_lines(data: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Which packages and machine a report, an audit or a comparison is about, with styles."""
    for label, side in [(f"{k.upper()}: ", data[k]) for k in ("base", "head") if k in data] or [
        ("", data)
    ]:
        packages = ", ".join(f"{name} {v}" for name, v in sorted(side["packages"].items()))
        origin = (
            f"commit {side['commit'][:8]}"
            if side["commit"]
            else side.get("revision") or "as installed"
        )
        yield f"{label}{packages or side.get('revision') or 'Not built'} ({origin})", "bold"
    if data.get("inherited_from"):
        yield f"Inherited from {data['inherited_from'][:8]}, which has identical wheels.", ""
    gpu = f"{data['gpu']}, driver {data['host'].get('driver_version')}; " if data["gpu"] else ""
    yield f"{gpu}{data['cpu']}; Python {data['python']}", ""
    if data["driver"] == "null":
        yield NULL_LABEL, "bold yellow"


def tolerate_any_encoding() -> None:
    """A "µ" must not end a run whose output is ASCII."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
