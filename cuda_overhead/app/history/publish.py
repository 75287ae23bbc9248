"""Build the dashboard beside the old one, and swap it in when it is complete."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from cuda_overhead.analysis.history.machine_history import History
from cuda_overhead.app import init
from cuda_overhead.app.history import histories, site_folder, subject_results
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure import machine
from cuda_overhead.model.causes.waste import StoredRanking
from cuda_overhead.model.commits import CommitLog
from cuda_overhead.model.record import Record
from cuda_overhead.render.history.site import feed
from cuda_overhead.render.history.site.pages import Pages
from cuda_overhead.system import CannotMeasure, locks, warn


def publish(workspace: Workspace, site: Path, range_spec: str | None) -> None:
    folders = workspace.folders
    site_folder.check_replaceable(site, folders)
    only = workspace.revisions.in_range(range_spec) if range_spec else None
    with locks.held(folders.generated / "site.lock"), site_folder.replacing(site, folders) as new:
        own = histories.read(workspace, subject_results.of(workspace), only=only)
        subjects = [own] if range_spec else histories.with_other_subject(workspace, own)
        new.mkdir()
        here = _own_machine(workspace)
        pages = Pages(new, workspace.catalogue, folders.twins, here)
        for found in subjects:
            measured = {commit for history in found.each for commit in history.rows}
            if unplaced := measured.difference(*found.log.branches.values()):
                warn(
                    f"{len(unplaced)} measured commits in results/{found.log.subject} are on no "
                    "branch, and appear only in Compare."
                )
            listed = sorted(found.each, key=lambda each: _is_aside(each, here))
            pages.add(listed, found.log, found.findings)
            store = subject_results.store_of(workspace, found.log.subject)
            for branch, ranking in _newest_rankings(store.rankings(), found.log):
                pages.add_ranking(ranking, found.log, branch)
        pages.finish(init.TEMPLATE / "html", own.log)
        entries = feed.entries([found.findings for found in subjects], workspace.config.site_url)
        workspace.asv.write_site_files(new, own.log, own.findings, entries)


def _newest_rankings(records: list[Record], log: CommitLog) -> Iterator[tuple[str, StoredRanking]]:
    """Yield each branch that has a ranking, with the latest one of its newest such commit."""
    latest = {each.commit: each for each in sorted(records, key=lambda each: each.started_at)}
    for branch, along in log.branches.items():
        if commit := next((commit for commit in reversed(along) if commit in latest), None):
            record = latest[commit]
            facts = record.packages, record.machine.cpu, record.waste, record.waste_by_kind
            yield branch, StoredRanking(commit, *facts)


def _is_aside(history: History, here: str | None) -> bool:
    """The site opens on the first history. A lone comparison yields, unless it is this GPU's."""
    return len(history.points) <= 2 and not (history.machine.gpu and history.machine.name == here)


def _own_machine(workspace: Workspace) -> str | None:
    """A driver that fails is no reason not to publish."""
    with contextlib.suppress(CannotMeasure):
        return machine.identify(workspace.gpu).name
    return None
