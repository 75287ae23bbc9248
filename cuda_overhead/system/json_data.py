"""The edge of JSON: typed values as plain data, and pydantic's report as one line."""

import functools
from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter, ValidationError

Json = dict[str, Any]

_adapter = functools.cache(TypeAdapter)


def plain(value: object, without: Iterable[str] = ()) -> Json:
    """A dataclass, without the named fields and those that have their defaults."""
    adapter = _adapter(type(value))  # type: ignore[arg-type]
    return dict(
        adapter.dump_python(value, exclude=set(without), exclude_defaults=True, by_alias=True)
    )


def numbers_as_json(data: object) -> bytes:
    """Encode data as JSON with null for NaN, ten times as fast as the json module for numbers."""
    return _adapter(object).dump_json(data)


def first_problem(error: ValidationError) -> str:
    problem = error.errors(include_url=False, include_input=False)[0]
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {problem['msg']}" if place else problem["msg"]
