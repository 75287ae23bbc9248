"""asv, set up for one workspace. It is the `Asv` that the use cases ask for."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asv.config import Config
from asv.environment import get_environments

from cuda_overhead.analysis.history.findings import FindingsByTimeline
from cuda_overhead.app.asv import AsvEnvironment
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.asv_plugin import discovery, environments
from cuda_overhead.asv_plugin.data_files import DataFiles
from cuda_overhead.asv_plugin.repository import SubjectRepo
from cuda_overhead.asv_plugin.result_files import ResultFiles
from cuda_overhead.model.commits import CommitLog
from cuda_overhead.model.suite.catalogue import Catalogue
from cuda_overhead.model.suite.twins import TwinSources
from cuda_overhead.render.history.site import feed
from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.system import CannotMeasure


class Adapter:
    def __init__(self, workspace: Workspace, conf: Any = None) -> None:
        """`conf` is asv's config, if asv has loaded one. It is pointed at the workspace."""
        self._workspace = workspace
        self.conf = conf = conf or Config.from_json(workspace.config.model_dump())
        conf.results_dir, conf.branches = str(results_folder(workspace)), workspace.branches
        conf.repo, conf.dvcs = str(workspace.subject.repo), SubjectRepo.dvcs
        SubjectRepo.revisions = workspace.revisions
        environments.install(workspace)

    @functools.cached_property
    def discovered(self) -> discovery.Discovered:
        return discovery.discover(self._workspace.folders.benchmarks)

    def discover(self) -> Catalogue:
        return Catalogue(self.discovered.operations, TwinSources(self._workspace.folders.twins))

    def environments(self, specs: Sequence[str] | None = None) -> list[AsvEnvironment]:
        if found := list(get_environments(self.conf, specs)):
            return list(map(environments.described, found))
        raise CannotMeasure(
            f"No Python was found for {', '.join(specs or self.conf.pythons)}. Install it, or "
            'change "pythons" in asv.conf.json.'
        )

    def refresh(self) -> None:
        store, versions = self._workspace.store, self._workspace.catalogue.versions
        ResultFiles(Path(self.conf.results_dir), store, versions, self.discovered.entries).refresh()

    def write_site_files(
        self,
        folder: Path,
        log: CommitLog,
        found: FindingsByTimeline,
        entries: Sequence[feed.FeedEntry],
    ) -> None:
        benchmarks, catalogue = self.discovered.unrolled, self._workspace.catalogue
        DataFiles(self.conf, benchmarks, catalogue, log, found).write(folder, entries)


def results_folder(workspace: Workspace) -> Path:
    """Where asv's result files are."""
    folder = (workspace.folders.root / workspace.config.results_dir).resolve()
    records, subject = workspace.folders.records.resolve(), workspace.subject.name
    if folder.is_relative_to(records) or records.is_relative_to(folder):
        raise CannotMeasure(
            f'"results_dir" in asv.conf.json overlaps {records}, which holds the run records. '
            'It is only for asv\'s derived files: use ".asv/results".'
        )
    # Beside it, because asv reads every file below the folder as one repo's.
    return folder if subject == Releases.name else folder.with_name(f"{folder.name}-{subject}")
