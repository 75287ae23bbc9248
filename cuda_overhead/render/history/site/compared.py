"""The data of Compare: each series' level at every commit, and what leads from one to the next."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.history import plateaus
from cuda_overhead.analysis.history.machine_history import History
from cuda_overhead.analysis.history.timeline import Curve, Timeline
from cuda_overhead.model.commits import CommitLog
from cuda_overhead.model.history.finding import Finding
from cuda_overhead.model.series import Kind, Series
from cuda_overhead.render.timing.summary import top_cause
from cuda_overhead.system import Json
from cuda_overhead.worker.packages import topmost_first


@dataclass(frozen=True)
class Columns:
    """One curve at each row of the history. They are None where no run had the row's wheels."""

    level: list[float | None]
    runs: list[int | None]
    """How many runs the level pools."""
    plateau: list[int | None]


class Compared:
    """A commit that several branches share has its figures from the first of them."""

    def __init__(
        self, history: History, log: CommitLog, findings: Mapping[Timeline, Sequence[Finding]]
    ) -> None:
        self._history, self._log = history, log
        self._packages = {name for p in history.points for name in history.wheels_at(p.commit, log)}
        self._build_numbers: dict[wheels.Key, int] = {}
        self._groups: dict[wheels.Spared, int] = {}
        self.curves: dict[tuple[Series, Kind], Json] = {}
        self.columns: dict[tuple[Series, Kind], Columns] = {}
        placed: set[int] = set()
        for timeline, found in findings.items():
            rows = {row: at for row, at in timeline.positions.items() if row not in placed}
            placed.update(rows)
            by_curve = defaultdict(list)
            for finding in plateaus.in_order(found):
                by_curve[finding.series, finding.kind].append(finding)
            for key, curve in timeline.curves.items():
                self._add(timeline, curve, by_curve[key], rows)

    def groups(self) -> list[Json]:
        """Return each set of packages that some series runs, with a number for each row's build."""
        return [
            {
                "runs": topmost_first(
                    name for name, _ in wheels.key(dict.fromkeys(self._packages, ""), spared)
                ),
                "builds": [self._build(point.commit, spared) for point in self._history.points],
            }
            for spared in self._groups
        ]

    def _add(
        self, timeline: Timeline, curve: Curve, found: list[Finding], rows: Mapping[int, int]
    ) -> None:
        if (key := (curve.series, curve.kind)) not in self.curves:
            group, size = (
                self._groups.setdefault(curve.spared, len(self._groups)),
                len(self._history.points),
            )
            self.curves[key] = {"group": group, "unit": curve.unit, "plateaus": [], "findings": {}}
            self.columns[key] = Columns([None] * size, [None] * size, [None] * size)
        about, columns = self.curves[key], self.columns[key]
        about["findings"][timeline.branch] = [self._origin(each, curve) for each in found]
        numbers, last = [], None
        for plateau in plateaus.of_levels(timeline, curve, found):
            if plateau is not last:
                about["plateaus"].append(vars(last := plateau) | {"branch": timeline.branch})
            numbers.append(len(about["plateaus"]) - 1)
        values = [
            float(f"{x:.12g}") if curve.kind == "value" else round(x, 2) for x in curve.levels
        ]
        for row, level in zip(
            rows, plateaus.levels_at(timeline, curve, rows.values()), strict=True
        ):
            if level is not None:
                columns.level[row], columns.plateau[row] = values[level], numbers[level]
                columns.runs[row] = curve.starts[level + 1] - curve.starts[level]

    def _origin(self, finding: Finding, curve: Curve) -> Json:
        """Return what names a finding. `paired` are the two builds that its verdict is of."""
        place, ends = finding.place, (finding.place.start.hash, finding.place.end.hash)
        found = {
            "id": " ".join([ends[0][:12], ends[1][:12], finding.category]),
            "to": {
                key: getattr(place.end, key) for key in ("hash", "name", "word", "tags", "subject")
            },
            "commits": place.commits,
            "series": finding.name,
            "category": finding.category,
            "before": finding.before,
            "after": finding.after,
            "cause": top_cause(finding),
        }
        paired = [self._build(commit, curve.spared) for commit in ends]
        return found | ({"paired": paired} if finding.verdict else {})

    def _build(self, commit: str, spared: wheels.Spared) -> int:
        key = self._history.key_at(commit, self._log, spared)
        return self._build_numbers.setdefault(key, len(self._build_numbers))
