"""Run git on one repo, whatever repo the caller's environment points at."""

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from cuda_overhead.system import processes
from cuda_overhead.system.errors import CannotMeasure

_PLACES = ("DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "OBJECT_DIRECTORY", "NAMESPACE")
REPO_VARIABLES = tuple(f"GIT_{name}" for name in _PLACES)
"""Set inside a git hook, or by `git bisect run`."""
_HARMLESS = ("rev-parse", "rev-list", "for-each-ref", "symbolic-ref", "cat-file", "ls-tree")
"""They only read, and run no program that the repo's config names, unless they have to fetch."""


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
    if trust := trusting(repo, arguments):
        env["GIT_ALLOW_PROTOCOL"] = "none"
    command = ["git", *trust, "-C", str(repo), *arguments]
    return processes.output(command, failure, env=env, stdin=stdin)


def trusting(repo: Path, arguments: Sequence[str]) -> list[str]:
    """Return the options that let a harmless command read this repo though another user owns it.

    The repo may be a subfolder, so its owner's folders above it count too.
    """
    if arguments[0] not in _HARMLESS:
        return []
    folder = repo.resolve()
    if not folder.is_dir() or (owner := folder.stat().st_uid) == os.geteuid():
        return []
    owned = itertools.takewhile(lambda path: path.stat().st_uid == owner, (folder, *folder.parents))
    return [word for path in owned for word in ("-c", f"safe.directory={path}")]


def ask(repo: Path, *arguments: str) -> str:
    """Return git's answer, or "" where it fails because there is no such thing."""
    try:
        return run(repo, *arguments).removesuffix("\n")
    except CannotMeasure:
        return ""
