"""What a series is called."""

from typing import Literal, NamedTuple

REFERENCE = "reference.Workload"
"""The operation that runs none of the code under test, in any layer."""
LAYER_ORDER = ("c", "bindings", "core", "bindings_v2", "cupy", "pathfinder")
ORDINARY = "asv-runner"
"""The one layer of an ordinary benchmark. No method of an operation can have this name."""

Kind = Literal["time", "track", "value"]
"""asv's prefixes for a time and an instruction count, and what else a benchmark can give."""
UNITS: dict[Kind, str] = {"time": "ns", "track": "instructions", "value": "value"}
"""Each value has a unit of its own."""


class Series(NamedTuple):
    """One operation in one layer. Each combination of parameters is an operation of its own."""

    operation: str
    layer: str

    def name(self, kind: Kind = "time") -> str:
        """Return the series' name as asv writes it, with any parameters last."""
        plain, bracket, parameters = self.operation.partition("(")
        method = "" if self.is_ordinary else f".{kind}_{self.layer}"
        return plain + method + bracket + parameters

    @classmethod
    def named(cls, name: str) -> "Series":
        """Return the series of an operation whose time has that name."""
        plain, bracket, parameters = name.partition("(")
        operation, _, layer = plain.rpartition(".time_")
        return cls(operation + bracket + parameters, layer)

    @property
    def family(self) -> str:
        """The module of the suite that has its operation."""
        return self.operation.partition("(")[0].rpartition(".")[0]

    @property
    def is_control(self) -> bool:
        """Whether the series runs none of the code under test, so that no commit can change it."""
        return self.layer == "c" or self.operation == REFERENCE

    @property
    def has_users_layer(self) -> bool:
        """Whether its layer is one that a user has added, and so may run anything."""
        return not (self.layer in LAYER_ORDER or self.is_ordinary or self.is_control)

    @property
    def is_ordinary(self) -> bool:
        return self.layer == ORDINARY


def layer_rank(layer: str) -> tuple[int, str]:
    return (LAYER_ORDER.index(layer) if layer in LAYER_ORDER else len(LAYER_ORDER), layer)
