"""The subject as the site shows it: its branches, its commits, and where they are upstream."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from cuda_overhead import git
from cuda_overhead.config import RELEASES
from cuda_overhead.render.report_data import Data


@dataclass(frozen=True)
class Commit:
    hash: str
    date_ms: int = 0
    subject: str = ""
    tags: tuple[str, ...] = ()

    @property
    def word(self) -> str:
        """What to call it in a command. A tag may hold characters that a shell would act on."""
        plain = (tag for tag in self.tags if re.fullmatch(r"\w[\w.+/-]*", tag, re.ASCII))
        return next(plain, self.hash[:12])


@dataclass(frozen=True)
class Project:
    name: str
    subject: str
    url: str
    commit_url: str
    """To put before a hash. Either URL may be one that leads nowhere, as asv's default does."""
    branches: Mapping[str, list[str]]
    """First parents, oldest first."""
    commits: Mapping[str, Commit]

    def commit(self, commit: str) -> Commit:
        """Also for one that has since been rebased away."""
        return self.commits.get(commit) or Commit(commit)

    def describe(self, commit: str) -> Data:
        found = self.commit(commit)
        return {
            "hash": commit,
            "name": found.tags[0] if found.tags else commit[:8],
            "tags": found.tags,
            "word": found.word,
            "subject": found.subject,
            "date": found.date_ms,
            "url": self.link(commit),
        }

    def link(self, commit: str, since: str | None = None) -> str | None:
        home = self.url.rstrip("/")
        if self.subject == RELEASES:  # its hashes are ours, and only its tags are upstream's
            tags = self.commit(commit).tags
            return web_address(f"{home}/releases/tag/{quote(tags[0])}") if tags else None
        if since and home.startswith("https://github.com/"):
            return f"{home}/compare/{since}...{commit}"
        return web_address(self.commit_url + commit) or web_address(f"{home}/commit/{commit}")


def web_address(url: str) -> str | None:
    return url if re.match(r"https?://", url) else None


def read_commits(repo: Path, hashes: Iterable[str], tags: Mapping[str, str]) -> dict[str, Commit]:
    tagged = defaultdict(list)
    for tag, commit in tags.items():
        tagged[commit].append(tag)
    options = ["--no-walk", "--ignore-missing", "--encoding=UTF-8", "--format=%x00%H %at %s%x00"]
    wanted = "".join(f"{commit}\n" for commit in hashes)
    text = git.run(repo, "rev-list", *options, "--stdin", stdin=wanted) if wanted else ""
    entries = (entry.split(" ", 2) for entry in text.split("\0")[1::2])
    return {
        commit: Commit(commit, int(date_s or 0) * 1000, subject, tuple(tagged[commit]))
        for commit, date_s, subject in entries
    }
