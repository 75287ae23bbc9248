"""`asv publish`: the dashboard, built beside the old site and swapped in when complete."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asv.commands.publish import Publish
from asv.console import log

from cuda_overhead.asv_plugin import detection, feed
from cuda_overhead.asv_plugin.data_files import DataFiles
from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.errors import warn
from cuda_overhead.render.site import changes, folder, history
from cuda_overhead.render.site.history import History
from cuda_overhead.render.site.line import Line
from cuda_overhead.render.site.pages import Pages
from cuda_overhead.render.site.project import Project, read_commits


def install(session: Session) -> None:
    """On Publish.run, because `asv gh-pages` calls that too."""

    def run(conf: Any, range_spec: str | None = None, pull: bool = True) -> None:
        target = Path(conf.html_dir).expanduser().resolve()
        folder.check_replaceable(target, session.workspace)
        only = session.repo.get_hashes_from_range(range_spec) if range_spec else None
        with session.view.lock(), folder.replacing(target, session.workspace) as new:
            _publish(session, conf, only, new)
        log.flush()
        print(f"Published to {target}. Open index.html there, or run `asv preview`.")

    Publish.run = run


def _publish(session: Session, conf: Any, only: list[str] | None, new: Path) -> None:
    versions = session.catalogue.versions
    histories = history.read(session.store, versions, only)
    project = _project(session, conf, histories)
    lines = [
        line
        for found in histories
        for branch, commits in project.branches.items()
        if (line := Line(found, branch, commits, versions)).positions
    ]
    for trace in (trace for line in lines for trace in line.traces.values()):
        trace.levels = detection.levels_of(trace.values)
    files = DataFiles(session, conf, project, lines)
    files.apply_config()
    groups = {line: changes.groups(line, project) for line in lines}
    new.mkdir()
    files.write(new)
    feed.write(new, project.name, groups)
    pages = Pages(new, project, session.catalogue.operations, session.workspace.twins)
    pages.write(histories, groups)


def _project(session: Session, conf: Any, histories: Sequence[History]) -> Project:
    repo, subject = session.repo, session.subject
    measured = {point.commit for found in histories for point in found.points}
    branches = {name: repo.get_branch_commits(name)[::-1] for name in conf.branches}
    # A result on a branch that the config does not name is drawn on that branch alone.
    unplaced = measured.difference(*branches.values())
    for name in subject.branches:
        if unplaced and unplaced.intersection(commits := repo.get_branch_commits(name)):
            branches[name], unplaced = commits[::-1], unplaced.difference(commits)
    if unplaced:
        warn(f"{len(unplaced)} measured commits are on no branch, and appear only in Compare.")
    known = read_commits(subject.repo, measured.union(*branches.values()), repo.get_tags())
    return Project(
        conf.project, subject.name, conf.project_url, conf.show_commit_url, branches, known
    )
