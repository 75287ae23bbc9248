"""What the checks share."""

import contextlib
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from cuda_overhead import cli
from cuda_overhead.app import init
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.system import processes
from cuda_overhead.system.errors import FINE, WORSE, CannotMeasure

ROOT = Path(__file__).parents[2]


_NEIGHBOUR = """
import random, time
while True:
    until = time.monotonic() + random.uniform(0.05, 2)
    while time.monotonic() < until:
        sorted(random.random() for _ in range(200_000))
    time.sleep(random.uniform(0, 0.5))
"""


def program(name: str) -> str:
    """A command of this virtual environment, activated or not."""
    return str(Path(sys.executable).with_name(name))


@contextlib.contextmanager
def head() -> Iterator[tuple[Workspace, Recorder, WorkerCommand]]:
    """The newest release, ready to measure."""
    workspace = cli.open_workspace()
    with workspace.measuring():
        recorder = workspace.recorder()
        print(
            f"Machine {recorder.machine.name}, Python {recorder.platform.python.full_version}",
            flush=True,
        )
        yield workspace, recorder, recorder.command(workspace.revisions.commit("HEAD"))


def scratch_workspace(folder: Path) -> Path:
    """A new workspace that shares this checkout's downloads and builds, but not its results."""
    init.create(folder)
    return share_cache(folder)


def share_cache(folder: Path) -> Path:
    (folder / ".asv").mkdir()
    (ROOT / ".asv/cache").mkdir(parents=True, exist_ok=True)
    (folder / ".asv/cache").symlink_to(ROOT / ".asv/cache")
    if (ROOT / "wheelhouse").is_dir():
        (folder / "wheelhouse").symlink_to(ROOT / "wheelhouse")
    return folder


@contextlib.contextmanager
def neighbour() -> Iterator[None]:
    command = [sys.executable, "-c", _NEIGHBOUR]
    with subprocess.Popen(command, preexec_fn=processes.die_with_parent) as process:  # noqa: PLW1509
        try:
            yield
        finally:
            process.kill()


def watch_asv(
    *arguments: str, memory: Callable[[psutil.Process], int], every_s: float
) -> tuple[float, float]:
    """The command's seconds, and the peak of all its processes' memory in MiB."""
    start_s, peak = time.monotonic(), 0
    run = psutil.Popen([program("asv"), *arguments], stdout=subprocess.DEVNULL)
    while run.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(map(memory, (run, *run.children(recursive=True)))))
        time.sleep(every_s)
    if run.returncode:
        raise CannotMeasure(f"`asv {arguments[0]}` {processes.ending(run.returncode)}.")
    return time.monotonic() - start_s, peak / 2**20


class Targets:
    """Prints each figure beside whether it meets its target."""

    status = FINE

    def report(self, met: bool, text: str) -> None:
        print(f"{'met   ' if met else 'MISSED'} {text}", flush=True)
        if not met:
            self.status = WORSE
