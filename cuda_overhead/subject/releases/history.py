"""Turn the ledger into a git repo with one commit per release.

Stored results are keyed by these hashes. A commit depends only on the ledger lines up to its own,
and not on their wheels. Nothing that enters a commit here may ever change.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from packaging.version import Version

from cuda_overhead.subject.ledger import Release
from cuda_overhead.system import CannotMeasure, digest, git
from cuda_overhead.system.cached import cached_or_temporary_folder
from cuda_overhead.worker.packages import LOADER

MAIN = "main"
PINS_FILE = "pins.txt"


@dataclass(frozen=True)
class PlannedCommit:
    release: Release
    branch: str
    parent: int | None
    """An index into the list of commits."""
    pins: dict[str, str]
    time: int
    repeated: bool = False
    """It brings a release from main to a branch. The release's tag stays on main."""

    @property
    def tag(self) -> str:
        prefix = "" if self.release.package == "cuda-bindings" else f"{self.release.package}-"
        return f"{prefix}v{self.release.version}"


def plan(releases: list[Release]) -> list[PlannedCommit]:
    """A commit for each release. One older than main's goes on a branch, such as 12.9.x."""
    commits: list[PlannedCommit] = []
    tips: dict[str, int] = {}

    def add(release: Release, branch: str, parent: int | None, *, repeated: bool = False) -> int:
        pins, time = {}, _timestamp(release)
        if parent is not None:
            pins, time = commits[parent].pins, max(time, commits[parent].time + 1)
        pins = pins | {release.package: release.version}
        commits.append(PlannedCommit(release, branch, parent, pins, time, repeated))
        tips[branch] = len(commits) - 1
        return tips[branch]

    loader: Release | None = None
    for release in releases:
        branch, parent = MAIN, tips.get(MAIN)
        if parent is not None and _pins_newer(commits[parent], release):
            branch = _branch_name(release)
            parent = tips[branch] if branch in tips else _fork_point(commits, release)
            # A backport can need the newest loader of its day, as cuda-bindings 12.9.11 does.
            if loader and release.package != LOADER and _pins_older(commits[parent], loader):
                parent = add(loader, branch, parent, repeated=True)
        elif release.package == LOADER:
            loader = release
        add(release, branch, parent)
    return commits


def _timestamp(release: Release) -> int:
    try:
        return int(datetime.fromisoformat(release.date).timestamp())
    except ValueError as error:
        raise CannotMeasure(
            f"The ledger's date for {release.package} {release.version} is wrong: {error}."
        ) from None


def _pins_newer(commit: PlannedCommit, release: Release) -> bool:
    return Version(commit.pins.get(release.package, "0")) > Version(release.version)


def _pins_older(commit: PlannedCommit, release: Release) -> bool:
    return Version(commit.pins.get(release.package, "0")) < Version(release.version)


def _branch_name(release: Release) -> str:
    version = Version(release.version)
    prefix = "" if release.package == "cuda-bindings" else f"{release.package}-"
    return f"{prefix}{version.major}.{version.minor}.x"


def _fork_point(commits: list[PlannedCommit], release: Release) -> int:
    before = (i for i, c in enumerate(commits) if c.branch == MAIN and not _pins_newer(c, release))
    return max(before, default=0)


def generate(commits: list[PlannedCommit], cache: Path) -> Path:
    """A bare repo. It needs no network."""
    stream = "".join(_fast_import(index, commit) for index, commit in enumerate(commits))

    def fill(repo: Path) -> None:
        git.run(repo, "init", "--bare", "--template=", "--object-format=sha1", "--quiet")
        git.run(repo, "symbolic-ref", "HEAD", f"refs/heads/{MAIN}")
        git.run(repo, "fast-import", "--quiet", stdin=stream)

    return cached_or_temporary_folder(cache / f"history-{digest(stream)}", fill)


def _fast_import(index: int, commit: PlannedCommit) -> str:
    message = f"{commit.release.package} {commit.release.version}\n"
    pins = "".join(f"{package}=={version}\n" for package, version in sorted(commit.pins.items()))
    parent = "" if commit.parent is None else f"from :{commit.parent + 1}\n"
    return (
        f"commit refs/heads/{commit.branch}\nmark :{index + 1}\n"
        f"committer cuda-overhead <> {commit.time} +0000\n"
        f"data {len(message)}\n{message}{parent}"
        f"M 644 inline {PINS_FILE}\ndata {len(pins)}\n{pins}\n"
    ) + ("" if commit.repeated else f"reset refs/tags/{commit.tag}\nfrom :{index + 1}\n\n")


def pins_of(repo: Path, commit: str) -> dict[str, str]:
    return pins_of_each(repo, [commit])[commit]


def pins_of_each(repo: Path, commits: Collection[str]) -> dict[str, dict[str, str]]:
    wanted = "".join(f"{commit}:{PINS_FILE}\n" for commit in commits)
    files = git.run(repo, "cat-file", "--batch=:", stdin=wanted).split(":")[1:]
    found = (dict(line.split("==") for line in text.split()) for text in files)
    return dict(zip(commits, found, strict=True))
