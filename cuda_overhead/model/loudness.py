"""How much the host's other work slowed the timed core."""

from dataclasses import dataclass

from pydantic import FiniteFloat


@dataclass(frozen=True)
class Loudness:
    probe_ns: int
    """The probe's time at its fastest. That is an earlier run's if this one was slow throughout."""
    quiet: FiniteFloat
    """The share of the probes that met a quiet core."""
    slowdown: FiniteFloat
    """The mean time of the probes, over that at full speed."""
    never_quiet: bool = False
