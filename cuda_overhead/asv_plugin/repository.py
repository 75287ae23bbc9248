"""asv's git adapter, pointed at the subject, with errors that name a remedy."""

import functools
from typing import Any

from asv import util
from asv.plugins.git import Git
from asv.repo import NoSuchNameError

from cuda_overhead import git
from cuda_overhead.errors import CannotMeasure
from cuda_overhead.subject.base import Subject


class UnknownRevision(CannotMeasure, NoSuchNameError):  # type: ignore[misc]
    """asv catches its own type where it has another way to go on."""


class SubjectRepo(Git):  # type: ignore[misc]
    dvcs = "cuda-overhead"
    subject: Subject

    def __init__(self, _url: str = "", _mirror_path: str = "") -> None:
        self._git, self._path = "git", str(self.subject.repo)
        self._pulled, self._default_branch = True, self.subject.branches[0]

    @classmethod
    def url_match(cls, _url: str) -> bool:
        return False

    def get_hash_from_name(self, name: str | None) -> str:
        revision = name or self._default_branch
        return self._resolve(
            revision, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"
        )[0]

    def get_hashes_from_range(self, range_spec: str) -> list[str]:
        return self._resolve(range_spec, "rev-list", "--first-parent", *range_spec.split(), "--")

    def get_tags(self) -> dict[str, str]:
        """In one call, where asv makes one for each tag."""
        layout = "--format=%(refname:lstrip=2) %(objectname) %(*objectname)"
        lines = git.run(self.subject.repo, "for-each-ref", layout, "refs/tags").splitlines()
        return {words[0]: words[-1] for words in map(str.split, lines)}

    def get_date_from_name(self, name: str) -> int:
        return self._dates_ms.get(name) or int(super().get_date_from_name(name))

    @functools.cached_property
    def _dates_ms(self) -> dict[str, int]:
        lines = git.run(self.subject.repo, "rev-list", "--all", "--format=%H %at").splitlines()
        return {commit: int(date_s) * 1000 for commit, date_s in map(str.split, lines[1::2])}

    def _resolve(self, given: str, *arguments: str) -> list[str]:
        try:
            return str(self._run_git(list(arguments), display_error=False, dots=False)).split()
        except util.ProcessError:
            raise UnknownRevision(
                f"Unknown revision {given!r}. {self.subject.revision_help}"
            ) from None


def install(conf: Any, subject: Subject) -> SubjectRepo:
    SubjectRepo.subject = subject
    conf.repo, conf.dvcs = str(subject.repo), SubjectRepo.dvcs
    repo = SubjectRepo()
    if conf.branches == ["main"] and "main" not in subject.branches:
        conf.branches = subject.branches[:1]
    for branch in conf.branches:
        try:
            repo.get_hash_from_name(branch)
        except UnknownRevision:
            raise CannotMeasure(
                f'"branches" in asv.conf.json names {branch!r}, which does not exist. '
                f"There are: {', '.join(subject.branches)}."
            ) from None
    return repo
