"""How fast this host's core has been. One run cannot tell a core that is loud throughout."""

from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.system.files import HOST_ID, digest, write_atomically


@dataclass(frozen=True)
class Speeds:
    folder: Path

    def fastest(self, command: WorkerCommand, probe_ns: int) -> int:
        """Note a run's fastest probe, and return that of all runs with such workers since boot."""
        settings = sorted(item for item in command.env.items() if item[0].startswith("PYTHON"))
        path = self.folder / digest((HOST_ID, command.python, settings))
        if path.is_file():
            probe_ns = min(probe_ns, int(path.read_bytes()))
        write_atomically(path, str(probe_ns))
        return probe_ns
