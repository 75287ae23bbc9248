"""Let a commit that lacks an operation's result have that of a commit with the same wheels.

An operation is shared whole, since its layers must come from the same processes. So all the wheels
that any of its layers runs must be the same.
"""

import functools
from collections.abc import Container, Sequence

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.history.machine_history import NONE, History
from cuda_overhead.model.commits import CommitLog
from cuda_overhead.model.series import REFERENCE, Series
from cuda_overhead.model.suite.catalogue import Catalogue


class SharedResults:
    def __init__(
        self,
        history: History,
        log: CommitLog,
        suite: Catalogue,
        among: Container[str] | None = None,
    ) -> None:
        """`among` has the commits that may lend their results, if not all may."""
        self._history, self._log, self._suite = history, log, suite
        self._may_lend = [
            row
            for row, point in enumerate(history.points)
            if among is None or point.commit in among
        ]
        self._spared = functools.cache(
            functools.partial(wheels.spared_by_operation, suite=suite.operations)
        )
        self._keys = functools.cache(self._keys_by_row)
        self._lenders = functools.cache(self._lenders_by_wheels)

    def row_for(self, name: str, row: int) -> int:
        """Return the row that holds the operation's result for that row's commit, or that row."""
        history = self._history
        row = history.rows.get(history.points[row].inherited_from or "", row)
        if history.points[row].failed or self._has_result(name, row) or not self._is_shared(name):
            return row
        return self._lenders(name).get(self._keys(self._spared(name))[row], row)

    def rows_for(self, name: str) -> Sequence[int]:
        """Return `row_for` for every row that has a record of its own."""
        rows = range(len(self._history.points))
        notes = [columns["note"] for columns in self._history.layers[name].values()]
        if any(NONE not in column for column in notes):
            return rows
        points = self._history.points
        return [row if points[row].inherited_from else self.row_for(name, row) for row in rows]

    def lender(self, name: str, of_commit: wheels.WheelKeys) -> int | None:
        """Return the row whose result would stand for a commit that has these wheels."""
        if not (of_commit and self._is_shared(name)):
            return None
        return self._lenders(name).get(wheels.key(of_commit, self._spared(name)))

    def _is_shared(self, name: str) -> bool:
        return name != REFERENCE and name in self._suite.operations and name in self._history.layers

    def _has_result(self, name: str, row: int) -> bool:
        return any(
            each["note"][row] != NONE for each in self._history.layers.get(name, {}).values()
        )

    def _keys_by_row(self, spared: wheels.Spared) -> list[wheels.Key]:
        return [self._history.key_at(p.commit, self._log, spared) for p in self._history.points]

    def _lenders_by_wheels(self, name: str) -> dict[wheels.Key, int]:
        """Return the best row for each build: the fullest, from a plain run on a quiet core."""
        history, keys = self._history, self._keys(self._spared(name))
        every = [Series(name, layer) for layer in history.layers[name]]

        def rank(row: int) -> tuple[int, bool, bool, int] | None:
            notes = [note for series in every if (note := history.note(series, row))]
            version = self._suite.versions[name]
            if not notes or any(n.failed is not None or n.version != version for n in notes):
                return None
            values = (history.measured(s, kind, row) for s in every for kind in ("time", "track"))
            paired = (history.column(series, "paired") for series in every)
            return (
                sum(value is not None for value in values),
                not any(note.never_quiet for note in notes),
                not any(column and column[row] == 1 for column in paired),
                -history.points[row].date_ms,
            )

        ranked = sorted((own, row) for row in self._may_lend if (own := rank(row)))
        return {keys[row]: row for _, row in ranked}
