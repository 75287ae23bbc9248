"""Each subject's records and commits. Those come from its repo or, with none, from its records."""

import functools
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from cuda_overhead.analysis.history.machine_history import History
from cuda_overhead.app.config import REPO_VARIABLE, Config
from cuda_overhead.app.history import history_cache
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.model.commits import Commit, CommitLog, web_address
from cuda_overhead.store.records import Store
from cuda_overhead.subject.base import Subject
from cuda_overhead.subject.checkout.subject import Checkout
from cuda_overhead.subject.releases.history import pins_of_each
from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.subject.revisions import RecordedRevisions, Revisions


@dataclass(frozen=True)
class SubjectResults:
    """What can be read of one subject. Only the workspace's own can also be measured."""

    store: Store
    revisions: Revisions | RecordedRevisions
    log: Callable[[Sequence[History]], CommitLog]
    repo_setting: str = ""
    """What a command starts with, to make it the workspace's own."""


def of(workspace: Workspace, name: str | None = None) -> SubjectResults:
    """Return the results of the named subject, or else of the workspace's own."""
    config = workspace.config
    if name is None or name == workspace.subject.name:
        log = functools.partial(_of_repo, config, workspace.subject, workspace.branches, "")
        return SubjectResults(workspace.store, workspace.revisions, log)
    store = store_of(workspace, name)
    if name == Releases.name:
        releases, setting = workspace.sides.releases, f"{REPO_VARIABLE}={Releases.name} "
        log = functools.partial(_of_repo, config, releases, releases.branches[:1], setting)
        return SubjectResults(store, Revisions(releases), log, setting)
    repo = shlex.quote(web_address(config.project_url) or f"path/to/{config.project}")
    setting = f"{REPO_VARIABLE}={repo} "
    recorded = _of_records(config, setting, histories(workspace, store))
    return SubjectResults(store, RecordedRevisions(recorded), lambda _: recorded, setting)


def store_of(workspace: Workspace, subject: str) -> Store:
    return Store(workspace.folders.records / subject)


def other(workspace: Workspace) -> SubjectResults:
    """Return the releases' results if the workspace's subject is a checkout, and the other way."""
    return of(workspace, *({Releases.name, Checkout.name} - {workspace.subject.name}))


def histories(workspace: Workspace, store: Store, machine: str | None = None) -> list[History]:
    folder = workspace.folders.generated / "histories"
    return history_cache.read(store, workspace.catalogue, folder, machine)


def _of_repo(
    config: Config, subject: Subject, named: Sequence[str], setting: str, stored: Sequence[History]
) -> CommitLog:
    revisions, measured = Revisions(subject), {c for found in stored for c in found.rows}
    branches = {name: revisions.in_range(name) for name in named}
    # A result on a branch that the config does not name is drawn on that branch alone.
    unplaced = measured.difference(*branches.values())
    for name in subject.branches:
        if unplaced and unplaced.intersection(commits := revisions.in_range(name)):
            branches[name], unplaced = commits, unplaced.difference(commits)
    known = revisions.describe(measured.union(*branches.values()))
    if is_releases := isinstance(subject, Releases):
        pins = pins_of_each(subject.repo, known)
        known = {name: replace(commit, pins=pins[name]) for name, commit in known.items()}
    links = config.project_url, config.show_commit_url, not is_releases
    return CommitLog(
        config.project, subject.name, *links, branches, known, setting, subject.is_library
    )


def _of_records(config: Config, setting: str, stored: Sequence[History]) -> CommitLog:
    """Return a checkout's default branch, in which a commit without a record has no hash."""
    points = sorted((p for found in stored for p in found.points), key=lambda p: p.measured_at)
    placed = {point.position: point.commit for point in points if point.position is not None}
    along = [placed.get(i, "") for i in range(min(placed, default=0), max(placed, default=-1) + 1)]
    known = {
        p.commit: Commit(p.commit, p.date_ms, tags=(p.revision,) if p.revision else ())
        for p in points
    }
    links = config.project_url, config.show_commit_url, True
    return CommitLog(config.project, Checkout.name, *links, {"main": along}, known, setting)
