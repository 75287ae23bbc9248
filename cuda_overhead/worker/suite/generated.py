"""A family that has an operation for each name in an API. See docs/reference/api.md."""

import fnmatch
import functools
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import ClassVar, Self

from cuda_overhead.worker.suite.statement import Statement


class Generated(Statement):
    """The template of such a family, which is the one class of this kind in the family's module.

    Discovery has no CUDA package to ask, so the names are listed in a .txt file beside the module.
    """

    calls, batches = 256, 3
    layer: ClassVar[str]
    """The family's only one."""
    left_out: ClassVar[Mapping[str, str]] = {}
    """The reason for not measuring these names. See `first_fitting` for the keys."""
    member: ClassVar[str]
    """The name in the API that one operation of the family calls."""

    @classmethod
    def in_build(cls) -> list[str]:
        """Return all the names that the imported packages have. Only a worker can tell."""
        raise NotImplementedError

    @classmethod
    def sort_of(cls, member: str) -> str:
        """Return what a report calls this name and its like, in the plural."""
        raise NotImplementedError

    @classmethod
    def list_file(cls) -> Path:
        return Path(sys.modules[cls.__module__].__file__ or "").with_suffix(".txt")

    @classmethod
    def listed(cls) -> list[str]:
        return list(dict.fromkeys(cls.list_file().read_text("utf-8-sig").split()))

    @classmethod
    def why_left_out(cls, member: str) -> str | None:
        return first_fitting(cls.left_out, member)

    @classmethod
    def of(cls, member: str) -> type[Self]:
        """Return the operation for one name, listed or not."""
        facts = {"member": member, "generated": cls.sort_of(member), "__module__": cls.__module__}
        return type(member, (cls,), facts)


def first_fitting(table: Mapping[str, str], name: str) -> str | None:
    """Return the first value whose key fits. A key has patterns as in a shell, between blanks."""
    fitting = (value for key, value in table.items() if _as_regex(key).fullmatch(name))
    return next(fitting, None)


@functools.cache
def _as_regex(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns.split())))


def template_in(module: ModuleType) -> type[Generated] | None:
    own = (x for x in vars(module).values() if getattr(x, "__module__", None) == module.__name__)
    return next((x for x in own if isinstance(x, type) and issubclass(x, Generated)), None)
