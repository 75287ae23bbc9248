"""Keep a night that never reached its verdict from being skipped by the next.

A nightly script notes the newest measured commit, runs `asv run NEW`, and gates what came after that
commit. If it is cancelled in between, the next night notes a later commit. So `asv run NEW` opens a
night, and a gate that starts where the last open night did goes back to where the first one did.
"""

import contextlib
import os

from cuda_overhead.app import histories, subject_results
from cuda_overhead.app.report import Stored
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.store.open_nights import OpenNights
from cuda_overhead.system import say


def open_one(workspace: Workspace) -> None:
    """Call it inside `measuring`, before anything new is measured."""
    machine = workspace.machine.name
    found = histories.read(workspace, subject_results.of(workspace), machine)
    if newest := histories.newest_measured(found):
        OpenNights(workspace.store.folder / machine).open(newest)


def start_of_gate(stored: Stored, since: str) -> str:
    """Return the commit that a gate must start from, if it was asked to start from `since`."""
    nights = _of(stored)
    earlier = stored.results.revisions.ancestors(since) - {since}
    starts = nights.starts()
    first = next((commit for commit in starts if commit in earlier), None)
    if not first or since != starts[-1]:
        return since
    say(
        f"The gate starts from {first[:8]}, because the night after that commit gave no verdict. "
        f"To leave that night unjudged, delete {os.path.relpath(nights.path)}."
    )
    return first


def close_all(stored: Stored, since: str) -> None:
    """Close the open nights, unless the gate that has given its verdict started after one."""
    nights = _of(stored)
    if (stored.results.revisions.ancestors(since) - {since}).isdisjoint(nights.starts()):
        with contextlib.suppress(OSError):  # a gate also works in a folder that it cannot write
            nights.close()


def _of(stored: Stored) -> OpenNights:
    return OpenNights(stored.results.store.folder / stored.machine)
