"""Keep a night that never reached its verdict from being skipped by the next.

A nightly script notes the newest measured commit, runs `asv run NEW`, and gates what came after
it. If it is cancelled in between, the next night notes a later commit. So `asv run NEW` opens a
night, and a gate that starts where the last open night did goes back to where the first one did.
"""

import contextlib
import os
from pathlib import Path

from cuda_overhead.app.history import histories, subject_results
from cuda_overhead.app.timing.report import Stored
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.store.commit_list import CommitList
from cuda_overhead.system import say


def open_night(workspace: Workspace) -> None:
    """Call it inside `measuring`, before anything new is measured."""
    machine = workspace.machine.name
    found = histories.read(workspace, subject_results.of(workspace), machine)
    if newest := found.newest_measured:
        still_open, _ = _lists(workspace.store.folder / machine)
        still_open.write([*(start for start in still_open.read() if start != newest), newest])


class Gate:
    """The gate of `changes --since`, as the nights before it have left it."""

    def __init__(self, stored: Stored, since: str) -> None:
        self._open, self._joined = _lists(stored.results.store.folder / stored.machine)
        self._ancestors = stored.results.revisions.ancestors
        source = self._open if self._open.read() else self._joined
        starts, earlier = source.read(), self._ancestors(since) - {since}
        self.start = since
        """The commit that the gate must start from."""
        if starts[-1:] == [since] and (first := next((c for c in starts if c in earlier), None)):
            self.start = first
            say(
                f"The gate starts from {first[:8]}, because the night after that commit gave no "
                f"verdict. To leave that night unjudged, delete {os.path.relpath(source.path)}."
            )

    def close_nights(self) -> None:
        """Close the open nights, unless this gate, which has its verdict, started after one."""
        starts = self._open.read()
        if starts and (self._ancestors(self.start) - {self.start}).isdisjoint(starts):
            with contextlib.suppress(OSError):  # a gate also works in a folder that is read-only
                self._joined.write(starts if len(starts) > 1 else [])
                self._open.write([])


def _lists(folder: Path) -> tuple[CommitList, CommitList]:
    """Return the starts of the open nights, and of those that the last gate judged together.

    The second list gives a gate that is run again the same answer. It is a file of its own, because
    a runner's checkout undoes the changes that a cancelled night made to a committed file.
    """
    return CommitList(folder / "open-nights.txt"), CommitList(folder / "joined-nights.txt")
