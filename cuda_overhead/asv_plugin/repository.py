"""asv's git adapter, pointed at the subject, with errors that name a remedy."""

import functools
from collections.abc import Collection, Sequence
from typing import Any

from asv.plugins.git import Git
from asv.repo import NoSuchNameError

from cuda_overhead.subject.revisions import Revisions, UnknownRevision
from cuda_overhead.system import git


class _NoSuchName(UnknownRevision, NoSuchNameError):  # type: ignore[misc]
    """asv catches its own type where it has another way to go on."""


class SubjectRepo(Git):  # type: ignore[misc]
    dvcs = "cuda-overhead"
    revisions: Revisions
    still_new: Sequence[str] = ()
    """Commits that are new, though a later one has been measured."""

    def __init__(self, _url: str = "", _mirror_path: str = "") -> None:
        self._subject = self.revisions.subject
        self._git, self._path = "git", str(self._subject.repo)
        self._pulled, self._default_branch = True, self._subject.branches[0]

    @classmethod
    def url_match(cls, _url: str) -> bool:
        return False

    def _run_git(self, args: list[str], *others: Any, **options: Any) -> Any:
        trust = git.trusting(self._subject.repo, args)
        return super()._run_git([*trust, *args], *others, **options)

    def get_new_branch_commits(self, branches: list[str], existing: Collection[str]) -> list[str]:
        """Return the new commits oldest first, so that those a stopped run missed are still new."""
        new = list(super().get_new_branch_commits(branches, existing))[::-1]
        return list(dict.fromkeys([*self.still_new, *new]))

    def get_hash_from_name(self, name: str | None) -> str:
        if not (found := self.revisions.find(name := name or self._default_branch)):
            raise _NoSuchName(name, self._subject)
        return found

    def get_hashes_from_range(self, range_spec: str) -> list[str]:
        return self.revisions.in_range(range_spec)[::-1]

    def get_date_from_name(self, name: str) -> int:
        return self._dates_ms.get(name) or int(super().get_date_from_name(name))

    @functools.cached_property
    def _dates_ms(self) -> dict[str, int]:
        lines = git.run(self._subject.repo, "rev-list", "--all", "--format=%H %at").splitlines()
        return {commit: int(date_s) * 1000 for commit, date_s in map(str.split, lines[1::2])}
