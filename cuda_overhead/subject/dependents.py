"""What a side's packages mean to the other packages of the Python that it runs in."""

from collections import defaultdict
from collections.abc import Iterator

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from cuda_overhead.subject.base import Build
from cuda_overhead.subject.requirements import META, NAMES
from cuda_overhead.system import Interpreter
from cuda_overhead.worker.packages import BINDINGS


def broken_requirements(build: Build, python: Interpreter) -> Iterator[str]:
    """Yield a sentence for each requirement of an installed package that the build does not meet.

    It is not recorded which extras were installed. So of a package's requirements under markers,
    one must fit, and they count only if one fits what is installed.
    """
    versions = build.dependencies | build.packages
    versions[META] = versions[BINDINGS]
    for owner, texts in sorted(python.requirements.items()) if build.folder else ():
        groups = defaultdict(list)
        for need in _parsed(texts) if owner not in (*NAMES, *versions) else ():
            groups[canonicalize_name(need.name), bool(need.marker)].append(need.specifier)
        for (name, has_marker), allowed in groups.items():
            side, installed = versions.get(name), python.installed.get(name)
            applies = not has_marker or (installed and any(installed in each for each in allowed))
            if side and applies and not any(each.contains(side, True) for each in allowed):
                wanted = " or ".join(dict.fromkeys(f"{name}{each}" for each in allowed))
                version = python.installed[owner]
                yield f"{owner} {version} requires {wanted}, and the side has {side}."


def differences(base: Interpreter, head: Interpreter) -> list[str]:
    """Return each distribution but cuda-python's that two Pythons have in different versions."""
    old, new = base.installed, head.installed
    return [
        f"{name} {old.get(name, 'none')} → {new.get(name, 'none')}"
        for name in sorted({*old, *new}.difference(NAMES))
        if old.get(name) != new.get(name)
    ]


def shared_sources(base: Interpreter, head: Interpreter) -> list[str]:
    """Return the distributions that two environments both run from one editable folder."""
    if base.identity == head.identity:
        return []
    return sorted(name for name, url in base.editable.items() if url == head.editable.get(name))


def _parsed(texts: list[str]) -> Iterator[Requirement]:
    for text in texts:
        try:
            yield Requirement(text)
        except InvalidRequirement:  # old packages have some that pip no longer takes
            continue
