"""Text on its way to a terminal or a log."""

import codecs
import io
import re
import sys
from collections.abc import Sequence

_IN_ASCII = {"±": "+/-", "µ": "u", "→": "->", "−": "-", "×": "x", "…": "..."}


def _spelled(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return _IN_ASCII.get(error.object[error.start], "?"), error.start + 1


codecs.register_error("spelled", _spelled)


def printable(text: str) -> str:
    """The text with blanks for control characters, so that it cannot drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def say(text: str) -> None:
    """Print to standard error, which leaves standard output to the result."""
    print(text, file=sys.stderr, flush=True)


def tolerate_any_encoding() -> None:
    """Spell out what a stream cannot encode. A "±" must not become the "?" of "may be over"."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spelled")


def encodable(text: str) -> str:
    """Return the text as standard output will show it, for a caller that must know its width."""
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "spelled").decode(encoding)


def some_of(names: Sequence[str], most: int = 4) -> str:
    """Return the first names as a list in prose, and say how many more there are."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def in_bytes(size: float) -> str:
    """Return a size with its unit, such as "4.1 kB"."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return f"{size:,.0f} bytes"


def roughly(seconds: float) -> str:
    """Return a time that is only an estimate, such as "40 s" or "3 min"."""
    return f"{seconds / 60:.0f} min" if seconds > 90 else f"{max(10, round(seconds, -1)):.0f} s"
