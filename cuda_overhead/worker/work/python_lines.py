"""Find the lines of Python that a body runs."""

import collections
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any


def python_lines(body: Callable[[], object], calls: int) -> dict[str, list[int]]:
    """Call the body that often, and return the lines that ran in each Python file."""
    lines: dict[str, set[int]] = collections.defaultdict(set)

    def note(frame: FrameType, *_: object) -> Any:
        lines[frame.f_code.co_filename].add(frame.f_lineno or frame.f_code.co_firstlineno)
        return note

    sys.settrace(note)
    try:
        for _ in range(calls):
            body()
    finally:
        sys.settrace(None)
    return {file: sorted(numbers) for file, numbers in lines.items()}
