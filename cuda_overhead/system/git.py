"""Run git on one repo, whatever repo the caller's environment points at."""

import os
from collections.abc import Mapping
from pathlib import Path

from cuda_overhead.system import processes
from cuda_overhead.system.errors import CannotMeasure

_PLACES = ("DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "OBJECT_DIRECTORY", "NAMESPACE")
REPO_VARIABLES = tuple(f"GIT_{name}" for name in _PLACES)
"""Set inside a git hook, or by `git bisect run`."""


def run(
    repo: Path,
    *arguments: str,
    stdin: str = "",
    failure: str | None = None,
    variables: Mapping[str, str] | None = None,
) -> str:
    env = {key: value for key, value in os.environ.items() if key not in REPO_VARIABLES}
    env |= variables or {}
    failure = failure or f"`git {arguments[0]}` failed"
    return processes.output(["git", "-C", repo, *arguments], failure, env=env, stdin=stdin)


def ask(repo: Path, *arguments: str) -> str:
    """git's answer, or "" where it fails because there is no such thing."""
    try:
        return run(repo, *arguments).removesuffix("\n")
    except CannotMeasure:
        return ""
