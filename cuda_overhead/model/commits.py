"""A subject's branches and commits, and where they are on the web."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote


@dataclass(frozen=True)
class Commit:
    hash: str
    date_ms: int = 0
    subject: str = ""
    tags: tuple[str, ...] = ()
    pins: Mapping[str, str] = field(default_factory=dict)
    """In the release history: the version of each package."""


@dataclass(frozen=True)
class Label:
    """A commit as the site shows it."""

    hash: str
    name: str
    tags: tuple[str, ...]
    word: str
    """What to call it in a command. A tag may hold characters that a shell would act on."""
    subject: str
    date: int
    url: str | None


@dataclass(frozen=True)
class CommitLog:
    project: str
    subject: str
    url: str
    commit_url: str
    """To put before a hash. Either URL may be one that leads nowhere, as asv's default does."""
    has_upstreams_hashes: bool
    """The release history has hashes of its own, and only its tags are upstream's."""
    branches: Mapping[str, list[str]]
    """First parents, oldest first."""
    commits: Mapping[str, Commit]
    repo_setting: str = ""
    """What a command starts with, if this is not the workspace's own subject."""
    is_library: bool = False

    def commit(self, commit: str) -> Commit:
        """The commit, or a blank one if it has been rebased away."""
        return self.commits.get(commit) or Commit(commit)

    def label(self, commit: str) -> Label:
        found = self.commit(commit)
        plain = (tag for tag in found.tags if re.fullmatch(r"\w[\w.+/-]*", tag, re.ASCII))
        name, word = next(iter(found.tags), commit[:8]), next(plain, commit[:12])
        url = self.link(commit)
        return Label(commit, name, found.tags, word, found.subject, found.date_ms, url)

    def link(self, commit: str, since: str | None = None) -> str | None:
        home = self.url.rstrip("/")
        if not self.has_upstreams_hashes:
            tags = self.commit(commit).tags
            return web_address(f"{home}/releases/tag/{quote(tags[0])}") if tags else None
        if since and home.startswith("https://github.com/"):
            return f"{home}/compare/{since}...{commit}"
        return web_address(self.commit_url + commit) or web_address(f"{home}/commit/{commit}")


def web_address(url: str) -> str | None:
    return url if re.match(r"https?://", url) else None
