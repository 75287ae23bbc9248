"""Print a finding in the format asked for."""

import json
from collections.abc import Callable
from typing import TypeVar

from cuda_overhead.render import markdown, terminal
from cuda_overhead.render.terminal import Output
from cuda_overhead.system import Json, plain

T = TypeVar("T")


def emit(name: str, finding: T, print_text: Callable[[T, Output], None]) -> None:
    if name == "json":
        print_json({"format": 1} | plain(finding))
    else:
        print_text(finding, markdown if name == "markdown" else terminal)


def print_json(data: Json) -> None:
    print(json.dumps(data, indent=1, allow_nan=False))
