"""The result of `cuda-overhead coverage`. Its fields are the keys of the JSON."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Covered:
    """The names of one sort that a build has, such as its driver functions."""

    family: str
    sort: str
    measured: list[str]
    left_out: dict[str, str]
    """With the reason that the family gives, or the reason that a listed one is skipped."""
    unlisted: dict[str, str | None]
    """The names that are in neither list. One that does not run has the reason for that."""

    @property
    def total(self) -> int:
        return len(self.measured) + len(self.left_out) + len(self.unlisted)


@dataclass(frozen=True)
class Coverage:
    commit: str
    packages: dict[str, str]
    sorts: list[Covered]
    added: list[str]
    """The operations that this command has added to the lists."""
