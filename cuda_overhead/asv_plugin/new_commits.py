"""What `asv run NEW` means: the commits that this machine has yet to measure."""

import os
from collections import defaultdict
from collections.abc import Collection

from asv.results import iter_results_for_machine

from cuda_overhead.app.workspace import Workspace
from cuda_overhead.asv_plugin.adapter import results_folder
from cuda_overhead.asv_plugin.replacements import Replaced
from cuda_overhead.asv_plugin.repository import SubjectRepo
from cuda_overhead.store.commit_list import CommitList


class NewCommits:
    def __init__(self, workspace: Workspace, env_names: Collection[str]) -> None:
        self._workspace, self._env_names = workspace, env_names
        self._left_out = CommitList(
            workspace.store.folder / workspace.machine.name / "left-out.txt"
        )
        """The commits that could not be measured on this machine, and are tried again."""
        self._branches = list(map(workspace.revisions.in_range, workspace.branches))

    def tell_asv(self) -> bool:
        """Make asv choose them. Return whether there are any."""
        measured = self._measured()
        reached = self._reached(measured)
        SubjectRepo.still_new = self._still_left_out(measured)
        Replaced.MEASURED_COMMITS.by(lambda _folder: reached)
        newest = (along[-1] for along in self._branches)
        return bool(SubjectRepo.still_new) or not reached.issuperset(newest)

    def leave_out(self, commit: str) -> str:
        """Keep the commit new, whatever is measured after it. Return a sentence that says so."""
        self._left_out.write([*self._left_out.read(), commit])
        return f"NEW tries it again while it is listed in {os.path.relpath(self._left_out.path)}."

    def forget_measured(self) -> None:
        measured = self._measured()
        self._left_out.write(c for c in self._left_out.read() if not self._is_done(c, measured))

    def _measured(self) -> dict[str, set[str]]:
        """Return the commits that have results, by environment."""
        measured, folder = defaultdict(set), str(results_folder(self._workspace))
        for results in iter_results_for_machine(folder, self._workspace.machine.name):
            measured[results.env_name].add(results.commit_hash)
        return measured

    def _is_done(self, commit: str, measured: dict[str, set[str]]) -> bool:
        return all(commit in measured.get(name, ()) for name in self._env_names)

    def _still_left_out(self, measured: dict[str, set[str]]) -> list[str]:
        known = set().union(*self._branches)
        return [c for c in self._left_out.read() if c in known and not self._is_done(c, measured)]

    def _reached(self, measured: dict[str, set[str]]) -> set[str]:
        """Return the commits to stop at: on each branch, as far as every environment has come.

        A run may have stopped between two environments of one commit. An environment with no
        results on a branch starts where the others are, and not at the first commit.
        """
        found: set[str] = set()
        anywhere = found.union(*measured.values())
        for along in self._branches:
            reached = {
                name: max(positions)
                for name, commits in measured.items()
                if (positions := [i for i, commit in enumerate(along) if commit in commits])
            }
            ours = (reached[name] for name in self._env_names if name in reached)
            last = min(ours, default=max(reached.values(), default=-1))
            found |= anywhere.intersection(along[: last + 1])
        return found
