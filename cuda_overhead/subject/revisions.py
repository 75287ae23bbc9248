"""Names, ranges and commits: in a subject's repo, or among its records alone."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from cuda_overhead.model.commits import Commit, CommitLog
from cuda_overhead.subject.base import Subject
from cuda_overhead.system import CannotMeasure, git, urls

_NAME = re.compile(r"[~^]\d+(?![\w-]|\.\w)|\w(?:[\w+/-]|\.(?!\.))*")
"""A name in a range such as `^a b^2..c~1`, or a count of parents, which is no name."""


def is_range(name: str) -> bool:
    """Return whether it is written as A..B or A^!, and not as a path such as ../wheels."""
    return "\n" not in name and bool(re.search(r"[^/.]\.\.|^\.\.\w|\^!$", name))


def names_in(spec: str) -> list[str]:
    """Return the names that a revision or a range starts from, such as HEAD for HEAD~2."""
    return [name for name in _NAME.findall(spec) if name[0] not in "~^"]


_NO_PINS = "Only timeit takes a range of pins. Give tags here, as in v13.1.1..v13.2.0."


class UnknownRevision(CannotMeasure):
    def __init__(self, name: str, subject: Subject, *hints: str) -> None:
        opening = f"Unknown revision {urls.hidden(name)!r}."
        super().__init__(" ".join([opening, subject.revision_help, *hints]))


@dataclass(frozen=True)
class Revisions:
    subject: Subject

    def find(self, name: str) -> str:
        """The commit's hash, or "" if there is none."""

        def ask(spelling: str) -> str:
            wanted = ("--verify", "--end-of-options", f"{spelling}^{{commit}}")
            return git.ask(self.subject.repo, "rev-parse", *wanted)

        return ask(name) or ask(self._respelled(name))

    def commit(self, name: str) -> str:
        if not (found := self.find(name)):
            raise UnknownRevision(name, self.subject)
        return found

    def in_range(self, spec: str) -> list[str]:
        """Return a range's commits along first parents, oldest first."""

        def ask(spelling: str) -> list[str]:
            found = git.run(
                self.subject.repo, "rev-list", "--first-parent", *spelling.split(), "--"
            )
            return found.split()[::-1]

        with contextlib.suppress(CannotMeasure):
            return ask(spec)
        try:
            return ask(self._respelled(spec))
        except CannotMeasure:
            if "==" in spec:
                raise CannotMeasure(_NO_PINS) from None
            raise UnknownRevision(spec, self.subject) from None

    def position(self, commit: str) -> int | None:
        """How far along the default branch it is, if it is on it."""
        along = self.in_range(self.subject.branches[0])
        return along.index(commit) if commit in along else None

    def ancestors(self, commit: str) -> set[str]:
        """Return a commit and all of its ancestors, through every parent."""
        return set(git.run(self.subject.repo, "rev-list", commit, "--").split())

    def describe(self, hashes: Iterable[str]) -> dict[str, Commit]:
        """Describe those commits that the repo has. `git pull` puts its URL into a subject."""
        repo, tags = self.subject.repo, defaultdict(list)
        layout = "--format=%(refname:lstrip=2) %(objectname) %(*objectname)"
        for line in git.run(repo, "for-each-ref", layout, "refs/tags").splitlines():
            tags[line.split()[-1]].append(line.split()[0])
        options = [
            "--no-walk",
            "--ignore-missing",
            "--encoding=UTF-8",
            "--format=%x00%H %at %s%x00",
        ]
        wanted = "".join(f"{commit}\n" for commit in hashes)
        text = git.run(repo, "rev-list", *options, "--stdin", stdin=wanted) if wanted else ""
        return {
            commit: Commit(
                commit, int(date_s or 0) * 1000, urls.hidden(subject), tuple(tags[commit])
            )
            for commit, date_s, subject in (entry.split(" ", 2) for entry in text.split("\0")[1::2])
        }

    def _respelled(self, spec: str) -> str:
        """Respell each name in `spec` as git has it, if it is in another case or lacks its `v`."""
        layout = "--format=%(refname:lstrip=2)"
        names = git.run(
            self.subject.repo, "for-each-ref", layout, "refs/heads", "refs/tags"
        ).split()
        known = {_loosely(name): name for name in (*names, "HEAD")} | dict(self.subject.aliases)
        return _NAME.sub(lambda m: m[0] if m[0] in names else known.get(_loosely(m[0]), m[0]), spec)


@dataclass(frozen=True)
class RecordedRevisions:
    """The revisions of a checkout that is not here. HEAD is the newest commit with a record."""

    log: CommitLog

    def commit(self, name: str) -> str:
        ((branch, along),) = self.log.branches.items()
        start, *moves = re.split(r"(?=[~^])", _loosely(name))
        found = [
            index
            for index, commit in enumerate(along)
            if start in map(_loosely, self.log.commit(commit).tags)
            or (len(start) >= 4 and commit.startswith(start))
            or (start in ("head", branch) and commit == along[-1])
        ]
        if len(found) == 1 and all(re.fullmatch(r"\^1?|~\d{0,9}", move) for move in moves):
            index = found[0] - sum(int(move[1:] or 1) for move in moves)
            if index >= 0 and along[index]:
                return along[index]
        known = f"{along[0][:8]} to {along[-1][:8]}" if along else "no commit"
        raise CannotMeasure(
            f"{urls.hidden(name)!r} names no one commit of results/{self.log.subject}, which has "
            f"{known}. For other revisions, set CUDA_OVERHEAD_REPO to a clone."
        )

    def in_range(self, name: str) -> list[str]:
        """Return the commits up to the named one, oldest first."""
        (along,) = self.log.branches.values()
        return list(filter(None, along[: along.index(self.commit(name)) + 1]))

    def ancestors(self, commit: str) -> set[str]:
        return set(self.in_range(commit))


def _loosely(name: str) -> str:
    return re.sub(r"\bv(?=\d)", "", name.lower())
