"""The terminal's tables and paragraphs as GitHub's Markdown. Whatever they hold stays text."""

import contextlib
import html
import re
from collections.abc import Iterable, Iterator, Sequence

from cuda_overhead.render.terminal import Cell
from cuda_overhead.system import printable

_WORD_JOINER = "&#8288;"
_AUTOLINKED = r"@|#|:(?=\S)|\bwww(?=\.)"
"""GitHub makes mentions, references and links out of such text, whatever backslashes it had."""


def escape(cell: Cell) -> str:
    text = printable(str(cell)).strip()
    text = re.sub(
        r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]\B(?= |$|[-=])|(?<=\d)[.)](?= )",
        r"\\\g<0>",
        text,
    )
    return re.sub(_AUTOLINKED, rf"\g<0>{_WORD_JOINER}", text)


def show(line: Cell = "", style: str = "") -> None:
    if line:
        paragraph(str(line), style)


def paragraph(text: str, style: str = "", indent: str = "") -> None:
    strong = "**" if "bold" in style else ""
    print(f"{'- ' if indent else ''}{strong}{escape(text)}{strong}\n")


def command(text: str) -> None:
    """An indented block, which nothing inside it can end."""
    print(f"    {printable(text)}\n")


def listing(lines: Sequence[str]) -> None:
    """Print lines of source in such a block."""
    print(*(f"    {printable(line)}" for line in lines), "", sep="\n")


def table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], left: int = 1) -> None:
    rule = [":--" if column < left else "--:" for column in range(len(headers))]
    for cells in (map(escape, headers), rule, *(map(escape, row) for row in rows)):
        print(f"| {' | '.join(cells)} |")
    print()


@contextlib.contextmanager
def folded(summary: str) -> Iterator[None]:
    """Fold what is printed inside it, under a summary. In that, HTML's escapes hold."""
    text = re.sub(
        _AUTOLINKED, rf"\g<0>{_WORD_JOINER}", html.escape(printable(summary), quote=False)
    )
    print(f"<details><summary>{text}</summary>\n")
    yield
    print("</details>\n")
