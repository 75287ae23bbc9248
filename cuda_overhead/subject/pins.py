"""Whether releases that a user has pinned together can run together."""

import importlib.metadata
from collections.abc import Collection, Iterator

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cuda_overhead.subject.base import Build
from cuda_overhead.subject.checkout import importing
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import CannotMeasure, Interpreter
from cuda_overhead.worker.packages import FROM_THE_BOTTOM


class Incompatible(CannotMeasure):
    """Some releases cannot run together."""


def require_compatible(
    build: Build, pinned: Collection[str], python: Interpreter, store: WheelStore
) -> None:
    """Raise if a pinned package rules out another's version, or does not import beside it."""
    assert build.folder
    problems = (
        importing.problem(importing.CHECKS[package], build.folder, python, store)
        for package in FROM_THE_BOTTOM
        if package in pinned
    )
    if reason := next(_conflicts(build, pinned), None) or next(filter(None, problems), None):
        names = " and ".join(f"{package} {build.packages[package]}" for package in pinned)
        raise Incompatible(f"{names} cannot run together: {reason}")


def _conflicts(build: Build, pinned: Collection[str]) -> Iterator[str]:
    """Yield each requirement of a pinned package that another pin does not meet.

    Core asks for the bindings in an extra for each CUDA major, and one of those must fit.
    """
    for found in importlib.metadata.distributions(path=[str(build.folder)]):
        if (package := canonicalize_name(found.name)) not in pinned:
            continue
        needs = list(map(Requirement, found.requires or ()))
        for other in pinned:
            allowed = {n.specifier for n in needs if canonicalize_name(n.name) == other}
            if allowed and not any(build.packages[other] in each for each in allowed):
                yield f"{package} needs {other}{' or '.join(sorted(map(str, allowed)))}."
