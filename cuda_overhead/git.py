"""Run git on one repo, whatever repo the caller's environment points at."""

import os
from collections.abc import Mapping
from pathlib import Path

from cuda_overhead import processes
from cuda_overhead.errors import CannotMeasure

REPO_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
)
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
    command = ["git", "-C", str(repo), *arguments]
    return processes.output(
        command, failure or f"`git {arguments[0]}` failed", env=env, stdin=stdin
    )


def ask(repo: Path, *arguments: str) -> str:
    """For a question that git answers with a failure when there is no such thing."""
    try:
        return run(repo, *arguments).removesuffix("\n")
    except CannotMeasure:
        return ""
