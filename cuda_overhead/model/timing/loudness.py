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
    """The mean time of the probes, over `usual_ns`."""
    never_quiet: bool = False
    usual_ns: int | None = None
    """The probe's time on this host's quiet core, which the run's times are scaled to."""
