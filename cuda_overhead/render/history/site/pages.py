"""Write the dashboard: html/ as it is, and the data that its views load."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from cuda_overhead.analysis import intervals
from cuda_overhead.analysis.history import counted_elsewhere, findings, leads, plateaus
from cuda_overhead.analysis.history.machine_history import History
from cuda_overhead.analysis.history.shared_results import SharedResults
from cuda_overhead.analysis.history.timeline import Timeline
from cuda_overhead.analysis.work import same_work
from cuda_overhead.model.causes.waste import StoredRanking
from cuda_overhead.model.commits import CommitLog, web_address
from cuda_overhead.model.history.finding import EVIDENCE
from cuda_overhead.model.series import LAYER_ORDER, ORDINARY
from cuda_overhead.model.suite.catalogue import Catalogue
from cuda_overhead.model.suite.ordinary import Ordinary
from cuda_overhead.model.suite.twins import TwinSources
from cuda_overhead.model.timing import budget
from cuda_overhead.model.timing.report import ENOUGH_PROCESSES
from cuda_overhead.render.history.site import history_files, launches, rankings, sources
from cuda_overhead.render.history.site.page_data import PageData, file_name
from cuda_overhead.system import Json


class Pages:
    def __init__(self, folder: Path, suite: Catalogue, twins: Path, own: str | None) -> None:
        """`own` names the machine that publishes."""
        self._folder, self._files, self._own = folder, PageData(folder), own
        self._suite, self._operations = suite, suite.operations
        self._twins = TwinSources(twins)
        self._machines: list[Json] = []
        self._rankings: list[Json] = []
        self._stored: set[str] = set()
        """The operations that a history or a ranking has."""

    def add(
        self, histories: Sequence[History], log: CommitLog, found: findings.FindingsByTimeline
    ) -> None:
        """Add the histories of one subject, in the order of the menu."""
        shared = {history: SharedResults(history, log, self._suite) for history in histories}
        for history in histories:
            own = {timeline: found[timeline] for timeline in found if timeline.history is history}
            alike = [other for other in histories if _runs_beside(other, history)]
            lenders = [(each, shared[each]) for each in (history, *alike)]
            history_files.write(self._files, _folder(history, log), lenders, log, own)
            self._stored.update(history.layers)
            self._machines.append(self._machine(history, log, list(own), list(found)))

    def _machine(
        self, history: History, log: CommitLog, own: list[Timeline], every: list[Timeline]
    ) -> Json:
        def branch(timeline: Timeline) -> Json:
            counting = counted_elsewhere.counting(timeline, every)
            return {
                "name": timeline.branch,
                "folder": file_name(timeline.branch),
                "counts": counting and _folder(counting.history, log),
            }

        machine, environment = history.machine, history.environment
        return {
            "subject": log.subject,
            "name": machine.name,
            "environment": environment.name,
            "python": environment.python,
            "cpu": machine.cpu,
            "gpu": machine.gpu,
            "driver": machine.driver,
            "own": machine.name == self._own,
            "layers": sorted({series.layer for timeline in own for series, _ in timeline.curves}),
            "repo_setting": log.repo_setting,
            "folder": _folder(history, log),
            "operations": list(map(file_name, history.layers)),
            "branches": list(map(branch, own)),
        }

    def add_ranking(self, ranking: StoredRanking, log: CommitLog, branch: str) -> None:
        folder = f"waste/{file_name(f'{log.subject} {branch}')}"
        self._files.put(f"{folder}/ranking", rankings.view(ranking))
        families = rankings.by_family(ranking)
        for family, places in families.items():
            self._stored.update(places)
            self._files.put(f"{folder}/families/{file_name(family)}", places)
        files = [(family, file_name(family)) for family in families]
        place = {"subject": log.subject, "branch": branch, "folder": folder, "families": files}
        self._rankings.append(rankings.about(ranking, log) | place)

    def finish(self, html: Path, log: CommitLog) -> None:
        for file in html.rglob("*.*"):
            target = self._folder / file.relative_to(html)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)  # without the permissions of a read-only install
        written = {name: kind for name, kind in self._operations.items() if not kind.generated}
        code = {name: sources.of(kind, self._twins) for name, kind in written.items()}
        self._files.put("sources", code)
        measured = (name for name in self._operations if name in self._stored)
        names = dict.fromkeys([*written, *measured, *sorted(self._stored)])
        site = {
            "project": log.project,
            "url": web_address(log.url),
            "subject": log.subject,
            "is_library": log.is_library,
            "published": int(time.time() * 1000),
            "budget": budget.DEFAULT_NS,
            "coverage": intervals.COVERAGE,
            "enough": ENOUGH_PROCESSES,
            "notable": {
                "ns": leads.LEAD_THRESHOLD,
                "instructions": same_work.MARGIN_SHARE,
                "value": leads.LEAD_THRESHOLD,
            },
            "evidence": EVIDENCE,
            "ordinary": ORDINARY,
            "causes": list(dict.fromkeys(plateaus.CAUSES.values())),
            "rows": history_files.ROWS_IN_A_FILE,
            "layers": LAYER_ORDER,
            "operations": [self._operation(name, code.get(name, {})) for name in names],
            "launches": launches.describe(),
            "machines": self._machines,
            "rankings": self._rankings,
        }
        self._files.put("site", site)

    def _operation(self, name: str, code: Json) -> Json:
        entry: Json = {"name": name, "file": file_name(name)}
        if (operation := self._operations.get(name)) and operation.generated:
            return entry | {"version": operation.version, "generated": operation.generated}
        entry["calls"] = sources.calls(code)
        if operation:
            entry["summary"], entry["version"] = sources.summary(operation), operation.version
            entry["upstream_id"] = operation.upstream_id
            if issubclass(operation, Ordinary):
                entry["unit"] = operation.unit
            if operation.wraps:
                entry["wraps"], entry["condition"] = operation.wraps, operation.condition_in_words
                entry["is_throughput"] = operation.is_throughput
        if (count := launches.arguments_on_curve(name)) is not None:
            entry["arguments"] = count
        return entry


def _folder(history: History, log: CommitLog) -> str:
    return file_name(f"{log.subject} {history.machine.name} {history.environment.name}")


def _runs_beside(other: History, history: History) -> bool:
    """Return whether it is another environment of the same machine, with the same Python."""
    is_alike = other.machine == history.machine
    return (
        other is not history and is_alike and other.environment.python == history.environment.python
    )
