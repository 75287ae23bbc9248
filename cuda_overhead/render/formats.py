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
        print(as_json(finding))
    else:
        print_text(finding, markdown if name == "markdown" else terminal)


def as_json(finding: object) -> str:
    return _dumped({"format": 1} | plain(finding))


def print_json(data: Json) -> None:
    print(_dumped(data))


def _dumped(data: Json) -> str:
    return json.dumps(data, indent=1, allow_nan=False)
