"""The data files of asv's stock site, for other tools: index.json, the graphs, the regressions.

asv's own publish reads every result three times and keeps each value as several objects. Here its
writers get graphs that read a line on demand.
"""

import bisect
import copy
import html
import importlib.metadata
import itertools
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from asv import feed as asv_feed
from asv.graph import Graph, GraphSet, make_summary_graph, resample_data
from asv.machine import Machine as AsvMachine
from asv.plugins.regressions import Regressions
from asv.plugins.summarygrid import SummaryGrid
from asv.plugins.summarylist import SummaryList

from cuda_overhead.analysis.history.findings import FindingsByTimeline
from cuda_overhead.analysis.history.machine_history import COLUMNS, History
from cuda_overhead.analysis.history.timeline import Curve, Timeline
from cuda_overhead.asv_plugin.graph_paths import GraphPaths
from cuda_overhead.asv_plugin.replacements import Replaced
from cuda_overhead.asv_plugin.repository import SubjectRepo
from cuda_overhead.asv_plugin.result_files import machine_fields, write_json
from cuda_overhead.model.commits import CommitLog
from cuda_overhead.model.history.finding import Finding
from cuda_overhead.model.series import Kind, Series
from cuda_overhead.model.suite.catalogue import Catalogue
from cuda_overhead.render.history.site import feed
from cuda_overhead.system import Json, parallel
from cuda_overhead.system.json_data import numbers_as_json

_SCALE: dict[Kind, float] = {"time": 1e-9, "track": 1, "value": 1}


class _Graph(Graph):  # type: ignore[misc]
    """One series on a timeline, with values as measured and steps corrected for the host."""

    _steps: list[tuple[float, ...]] | None

    def __init__(
        self,
        timeline: Timeline,
        series: Series,
        kind: Kind,
        params: Json,
        revisions: list[int],
        findings: list[Finding],
    ) -> None:
        super().__init__(series.name(kind), params)
        self.timeline, self.series, self.kind, self.n_series = timeline, series, kind, 1
        self.curve: Curve | None = timeline.curves.get((series, kind))
        self._revisions, self._findings = revisions, findings

    def get_data(self) -> list[tuple[int, float | None, None]]:
        if not self.curve:
            return []
        history, rows, at = (
            self.timeline.history,
            self.timeline.rows_of(self.series),
            self._revisions,
        )
        values, notes = (history.column(self.series, key) for key in (COLUMNS[self.kind], "note"))
        data: list[tuple[int, float | None, None]]
        scale, ended = _SCALE[self.kind], _ended(history, self.series)
        data = [(at[row], values[row] * scale, None) for row in rows if values[row] == values[row]]
        gaps = (row for row in rows if notes[row] in ended and values[row] != values[row])  # NaN
        data += [(at[row], None, None) for row in gaps if data[0][0] < at[row] < data[-1][0]]
        return sorted(data)

    def get_steps(self) -> list[tuple[float, ...]]:
        if self._steps is None:
            self._steps = list(self._stretches(self.curve))[::-1] if self.curve else []
        return self._steps

    def _stretches(self, curve: Curve) -> Iterator[tuple[float, ...]]:
        """Yield the stretches between its findings, newest first, as asv describes a step.

        asv would call every rise a regression, so those that no commit's work made are evened out.
        """
        is_code = {curve.starts[level]: False for level in curve.breaks}
        for finding in self._findings:
            start = bisect.bisect_left(curve.positions, finding.place.position)
            is_code[start] = is_code.get(start, False) or finding.category in ("step", "lead")
        at, scale, later = self._revisions, _SCALE[self.kind], None
        cuts = sorted({0, *is_code, len(curve.values)})
        for start, stop in reversed(list(itertools.pairwise(cuts))):
            middle = statistics.median(run := curve.values[start:stop])
            if later and later > 0 and middle > 0 and not is_code[stop]:
                scale *= later / middle
            spread, later = statistics.fmean([abs(value - middle) for value in run]), middle
            sizes = (size * scale for size in (middle, min(run), spread))
            yield at[curve.rows[start]], at[curve.rows[stop - 1]] + 1, *sizes


class _LoggedRepo(SubjectRepo):
    """A repo that answers from the commit log where it can, since asv asks about every step."""

    def __init__(self, log: CommitLog) -> None:
        super().__init__()
        self._branches = log.branches.values()

    def get_hashes_from_range(self, range_spec: str) -> list[str]:
        old, _, new = range_spec.partition("..")
        for along in (along for along in self._branches if old in along and new in along):
            return along[along.index(new) : along.index(old) : -1]
        return super().get_hashes_from_range(range_spec)


class _Regressions(Regressions):  # type: ignore[misc]
    @classmethod
    def _save_feed(cls, *_: Any) -> None:
        """Skip asv's feed. Ours has the machine's name, and links that lead somewhere."""


class DataFiles:
    def __init__(
        self,
        conf: Any,
        benchmarks: dict[str, Json],
        catalogue: Catalogue,
        log: CommitLog,
        found: FindingsByTimeline,
    ) -> None:
        self._conf, self._repo, self._log = copy.copy(conf), _LoggedRepo(log), log
        self._benchmarks, self._names = benchmarks, catalogue.names
        self._found, timelines = found, list(found)
        drawn = {commit for commits in log.branches.values() for commit in commits}
        self._tags = {tag: c for c in sorted(drawn) for tag in log.commit(c).tags}
        measured = {
            timeline.history.points[row].commit
            for timeline in timelines
            for row in timeline.own_rows
        }
        self._revisions = self._repo.get_revisions(measured | set(self._tags.values()))
        self._timelines = [timeline for timeline in timelines if timeline.own_rows]
        self._keys = sorted(
            {key for timeline in self._timelines for key in _params(timeline.history)}
        )
        self._graphs, self._paths = GraphSet(), GraphPaths(benchmarks)
        Replaced.GRAPH_PATH.by(self._paths.of)
        for graph in (graph for timeline in self._timelines for graph in self._graphs_of(timeline)):
            self._graphs._graphs[graph.path] = graph
            self._graphs._groups.setdefault(graph.benchmark_name, []).append(graph)

    def write(self, folder: Path, entries: Sequence[feed.FeedEntry]) -> None:
        project = feed.clean(self._log.project)
        asv_feed.write_atom(
            str(folder / "regressions.xml"),
            [
                asv_feed.FeedEntry(*entry[:4], list(entry.id_context), entry.id_date)
                for entry in entries
            ],
            title=f"{project} performance regressions",
            author="cuda-overhead",
            address=f"{quote(project, safe='')}.asv",
        )
        self._conf.html_dir = str(folder)
        groups, values = (
            self._graphs._groups.values(),
            sum(each.history.size for each in self._timelines),
        )
        parallel.each(lambda group: _save(group, folder), list(groups), values)
        for writer in (SummaryList, _Regressions):
            writer.publish(self._conf, self._repo, self._benchmarks, self._graphs, self._revisions)
        write_json(folder / "index.json", self._index(), compact=True)
        version, now_ms = importlib.metadata.version("asv"), int(time.time() * 1000)
        write_json(folder / "info.json", {"asv-version": version, "timestamp": now_ms})

    def _timeline_params(self, timeline: Timeline) -> dict[str, str | None]:
        return (
            dict.fromkeys(self._keys)
            | _params(timeline.history)
            | {"branch": _inert(timeline.branch)}
        )

    def _graphs_of(self, timeline: Timeline) -> Iterator[_Graph]:
        history, params = timeline.history, self._timeline_params(timeline)
        revisions = [self._revisions.get(point.commit, -1) for point in history.points]
        kinds: set[Kind] = {kind for _, kind in timeline.curves}
        findings = defaultdict(list)
        for finding in self._found[timeline]:
            findings[finding.series, finding.kind].append(finding)
        for series in history.series():
            notes = map(history.column(series, "note").__getitem__, timeline.rows_of(series))
            ended = not _ended(history, series).isdisjoint(notes)
            for kind in sorted(kinds):
                known = self._names.get(series.name(kind)) == (series, kind)
                if known and (ended or (series, kind) in timeline.curves):
                    yield _Graph(timeline, series, kind, params, revisions, findings[series, kind])

    def _benchmark(self, name: str) -> Json:
        entry = self._benchmarks[name]
        file = {"graph_file": self._paths.renamed[name]} if name in self._paths.renamed else {}
        return entry | {"code": html.escape(entry["code"])} | file

    def _index(self) -> Json:
        conf, combinations = self._conf, list(map(self._timeline_params, self._timelines))
        values = defaultdict(set)
        for key, value in (item for params in combinations for item in params.items()):
            values[key].add(value)
        machines = {timeline.history.machine for timeline in self._timelines}
        return {
            "project": html.escape(conf.project),
            "project_url": conf.project_url,
            "show_commit_url": conf.show_commit_url,
            "hash_length": conf.hash_length,
            "revision_to_hash": {r: commit for commit, r in self._revisions.items()},
            "revision_to_date": {
                r: self._log.commit(commit).date_ms for commit, r in self._revisions.items()
            },
            "params": {k: sorted(v, key=lambda x: x or "[none]") for k, v in values.items()}
            | {"branch": list(map(_inert, self._log.branches))},
            "graph_param_list": combinations,
            "benchmarks": {name: self._benchmark(name) for name in self._benchmarks},
            "machines": {
                machine.name: {k: _inert(v) for k, v in machine_fields(machine).items()}
                | {"version": AsvMachine.api_version}
                for machine in sorted(machines, key=lambda machine: machine.name)
            },
            "tags": {_inert(tag): self._revisions[commit] for tag, commit in self._tags.items()},
            "pages": [
                [page.name, page.button_label, page.description]
                for page in (SummaryGrid, SummaryList, Regressions)
            ],
        }


def _save(graphs: list[_Graph], folder: Path) -> None:
    """One benchmark's graphs, and their average. Null results stay out of a GPU's."""

    def write(path: str, data: object) -> None:
        (file := folder / f"{path}.json").parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(numbers_as_json(data))

    points = {graph: [point[:2] for point in graph.get_data()] for graph in graphs}
    for graph, data in points.items():
        write(graph.path, data)
    first, *others = [graph for graph in graphs if graph.timeline.history.machine.gpu] or graphs
    if others:
        make_summary_graph([first, *others]).save(str(folder))
    else:  # the average of one graph is that graph, which asv takes long to find
        write(
            Graph.get_file_path({"summary": ""}, first.benchmark_name), resample_data(points[first])
        )


def _ended(history: History, series: Series) -> set[int]:
    """The numbers of its notes of a skip or a failure."""
    notes = history.notes_of(series).items()
    return {number for number, note in notes if (note.skipped, note.failed) != (None, None)}


def _params(history: History) -> dict[str, str]:
    environment = history.environment
    own = machine_fields(history.machine) | {"python": environment.python}
    inert = {key: _inert(value) for key, value in (own | environment.requirements).items()}
    return inert | {f"env-{name}": value for name, value in environment.variables.items()}


def _inert(text: str) -> str:
    """Replace the characters of markup, since asv's pages take some texts for HTML."""
    return text.translate(str.maketrans("<>\"'", "‹›”’"))
