"""What a series is called."""

from typing import Literal, NamedTuple

REFERENCE = "reference.Workload"
"""The operation that runs no cuda-python code in any layer."""
LAYER_ORDER = ("c", "bindings", "core", "bindings_v2", "cupy")

Kind = Literal["time", "track"]
"""asv's prefixes for a time, and for an instruction count."""
UNITS: dict[Kind, str] = {"time": "ns", "track": "instructions"}


class Series(NamedTuple):
    """One operation in one layer."""

    operation: str
    layer: str

    def name(self, kind: Kind = "time") -> str:
        return f"{self.operation}.{kind}_{self.layer}"

    @property
    def is_control(self) -> bool:
        """Whether it runs no cuda-python code, so that no commit can change it."""
        return self.layer == "c" or self.operation == REFERENCE


def parse(name: str) -> tuple[Series, Kind]:
    operation, _, method = name.rpartition(".")
    kind, _, layer = method.partition("_")
    return Series(operation, layer), "track" if kind == "track" else "time"


def operation_of(name: str) -> str:
    return parse(name)[0].operation


def layer_rank(layer: str) -> tuple[int, str]:
    return (LAYER_ORDER.index(layer) if layer in LAYER_ORDER else len(LAYER_ORDER), layer)
