"""What the use cases need from asv. cuda_overhead.asv_plugin provides it."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from cuda_overhead.analysis.history.findings import FindingsByTimeline
from cuda_overhead.model.commits import CommitLog
from cuda_overhead.model.suite.catalogue import Catalogue
from cuda_overhead.render.history.site import feed
from cuda_overhead.system import Interpreter, interpreter


@dataclass(frozen=True)
class AsvEnvironment:
    name: str
    requirements: dict[str, str]
    variables: dict[str, str]
    is_existing: bool
    """It is measured with what it has installed."""
    create: Callable[[], Path]
    """Makes it unless it is there, and gives the path of its interpreter."""

    @functools.cached_property
    def python(self) -> Interpreter:
        return interpreter.inspect(self.create(), self.variables)


def for_pip(requirements: dict[str, str]) -> list[str]:
    """An environment's requirements, as arguments."""
    return sorted(
        name.removeprefix("pip+") + (f"=={version}" if version else "")
        for name, version in requirements.items()
    )


class Asv(Protocol):
    def discover(self) -> Catalogue: ...

    def environments(self, specs: Sequence[str] | None = None) -> list[AsvEnvironment]:
        """Return the environments that the specs or the config name. There is at least one."""

    def refresh(self) -> None:
        """Bring asv's result files up to date with the records."""

    def write_site_files(
        self,
        folder: Path,
        log: CommitLog,
        found: FindingsByTimeline,
        entries: Sequence[feed.FeedEntry],
    ) -> None:
        """Write the feed, and the files of asv's stock site that other tools read."""
