"""What is built for a commit. cuda_python.py and library.py each make such a plan."""

from dataclasses import dataclass

from cuda_overhead.subject.checkout.projects import Project
from cuda_overhead.subject.ledger import Release


@dataclass(frozen=True)
class Part:
    """One wheel to build."""

    project: Project
    is_compiled: bool
    tools_date_s: int | None = None
    """The day whose build tools it gets. None takes those of its first build, and keeps them."""
    version: str | None = None
    """None leaves it to the project."""
    import_check: str | None = None
    """Code that must run on the null driver once it is built."""
    is_optional: bool = False
    """The parts before it can be measured even if that code fails."""


@dataclass(frozen=True)
class Plan:
    parts: tuple[Part, ...]
    """In the order of building. Each can import those before it."""
    own_packages: frozenset[str]
    """They are never taken from an index as build tools."""
    cuda_version: int | None
    """Of the headers to supply, as cuda.h writes it. None leaves those to the machine."""
    stand_in: Release | None = None
    """A release that takes the place of a package whose source the commit does not keep up."""
    keeps_parsed_headers: bool = False
