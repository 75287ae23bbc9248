"""The speed that this host's core usually has. One run cannot tell whether it met that speed."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from cuda_overhead.analysis.timing import quiet_core
from cuda_overhead.analysis.timing.quiet_core import HostSpeed
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.system.files import HOST_ID, digest, write_atomically

_SPEED = TypeAdapter(HostSpeed)


@dataclass(frozen=True)
class Speeds:
    """One file for each Python, since the probe is Python code, and for each boot of each host."""

    folder: Path

    def note(self, command: WorkerCommand, processes: Sequence[quiet_core.Process]) -> None:
        """Add a run of such workers to what is known of this host."""
        if speed := quiet_core.with_run(self._read(command), processes):
            write_atomically(self._path(command), _SPEED.dump_json(speed))

    def usual_probe_ns(self, command: WorkerCommand) -> int | None:
        return speed.usual_ns if (speed := self._read(command)) else None

    def _read(self, command: WorkerCommand) -> HostSpeed | None:
        with contextlib.suppress(FileNotFoundError, ValidationError):
            return _SPEED.validate_json(self._path(command).read_bytes())
        return None

    def _path(self, command: WorkerCommand) -> Path:
        settings = sorted(item for item in command.env.items() if item[0].startswith("PYTHON"))
        python = Path(command.python).resolve()  # its virtual environments all share one speed
        return self.folder / f"{digest((HOST_ID, python, settings))}.json"
