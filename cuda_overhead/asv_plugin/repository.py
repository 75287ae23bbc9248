"""asv's git adapter, pointed at the subject, with errors that name a remedy."""

from typing import Any

from asv import util
from asv.plugins.git import Git
from asv.repo import NoSuchNameError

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
