"""The data files of one history: its commits, and its numbers in the arrangements that views need.

An operation's page loads that operation at every commit. The other views load all operations at one
commit, from files that each hold a few rows.
"""

from collections.abc import Mapping, Sequence

from cuda_overhead.analysis.history import overview as analysis_overview
from cuda_overhead.analysis.history.machine_history import History
from cuda_overhead.analysis.history.shared_results import SharedResults
from cuda_overhead.analysis.history.timeline import Timeline
from cuda_overhead.model.commits import CommitLog
from cuda_overhead.model.history.finding import Finding
from cuda_overhead.render.history.site import cards, launches, overview
from cuda_overhead.render.history.site.compared import Compared
from cuda_overhead.render.history.site.page_data import PageData, file_name
from cuda_overhead.system import Json, parallel, plain

ROWS_IN_A_FILE = 25


def write(
    files: PageData,
    folder: str,
    sources: Sequence[tuple[History, SharedResults]],
    log: CommitLog,
    findings: Mapping[Timeline, Sequence[Finding]],
) -> None:
    """`sources` are the history, and then the others of its machine and its Python."""
    history, shared = sources[0]
    files.put(f"{folder}/commits", _commits(history, log, list(findings)))
    for timeline, found in findings.items():
        place, newest = f"{folder}/{file_name(timeline.branch)}", analysis_overview.newest(timeline)
        files.put(f"{place}/changes", cards.largest_first(found))
        files.put(f"{place}/overview", overview.build(timeline, newest, found))
        files.put(f"{place}/api", overview.of_generated(timeline, newest))
    compared, prices = Compared(history, log, findings), launches.Prices(sources)
    curves = [
        series._asdict() | {"kind": kind} | about
        for (series, kind), about in compared.curves.items()
    ]
    files.put_numbers(f"{folder}/curves", {"groups": compared.groups(), "curves": curves})
    rows_of = {name: shared.rows_for(name) for name in history.layers}
    every = range(len(history.points))

    def put_operation(name: str) -> None:
        files.put_numbers(f"{folder}/operations/{file_name(name)}", _columns(history, name, every))

    def put_rows(start: int) -> None:
        part, number = slice(start, start + ROWS_IN_A_FILE), start // ROWS_IN_A_FILE
        results = {file_name(n): _columns(history, n, rows[part]) for n, rows in rows_of.items()}
        levels = [[x[part] for x in vars(each).values()] for each in compared.columns.values()]
        files.put_numbers(f"{folder}/rows/{number}", results)
        files.put_numbers(f"{folder}/levels/{number}", levels)
        files.put_numbers(f"{folder}/launches/{number}", list(map(prices.at, every[part])))

    parallel.each(put_operation, list(history.layers), history.size)
    parallel.each(put_rows, every[::ROWS_IN_A_FILE], history.size)


def _columns(history: History, name: str, rows: Sequence[int]) -> Json:
    """Return an operation's columns at these rows. Unless they are a range, `row` names each."""

    def part(column: Sequence[float]) -> list[float]:
        is_range = isinstance(rows, range)
        return list(column[rows[0] : rows[-1] + 1]) if is_range else [column[row] for row in rows]

    origin = {} if isinstance(rows, range) else {"row": rows}
    return {
        layer: {key: part(column) for key, column in columns.items() if key != "paired"} | origin
        for layer, columns in history.layers[name].items()
    }


def _commits(history: History, log: CommitLog, timelines: Sequence[Timeline]) -> Json:
    points = [
        plain(log.label(point.commit))
        | {
            "date": point.date_ms,
            "measured": point.measured_at,
            "packages": point.packages,
            "host": point.setting.get("id"),
            "runs": [
                {"measured": started_at, "host_factor": factor}
                for started_at, factor in zip(point.runs_started_at, factors, strict=True)
            ],
            "inherited": point.inherited_from and history.rows.get(point.inherited_from, -1),
            "failed": point.failed,
        }
        for point, factors in zip(history.points, history.factors, strict=True)
    ]
    branches = [
        {
            "name": timeline.branch,
            "positions": list(timeline.positions.items()),
            "tags": [
                [position, commit.date_ms, tag]
                for position, commit in enumerate(map(log.commit, timeline.commits))
                for tag in commit.tags
            ],
        }
        for timeline in timelines
    ]
    notes = {n: note for series in history.series() for n, note in history.notes_of(series).items()}
    return {"points": points, "notes": {n: plain(notes[n]) for n in notes}, "branches": branches}
