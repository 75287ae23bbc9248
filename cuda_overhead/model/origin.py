"""Where something was measured, and on which packages. Every command's result says both."""

from dataclasses import dataclass
from typing import Literal

from cuda_overhead.model.timing.loudness import Loudness

Driver = Literal["gpu", "null"]


@dataclass(frozen=True)
class Origin:
    """Where something was measured."""

    subject: str
    driver: Driver
    machine: str
    cpu: str
    gpu: str | None
    host: dict[str, str]
    python: str
    gil: bool | None
    environment: str
    variables: dict[str, str]
    loudness: Loudness | None


@dataclass(frozen=True)
class Measured:
    """What was measured."""

    commit: str | None
    revision: str | None
    packages: dict[str, str]
