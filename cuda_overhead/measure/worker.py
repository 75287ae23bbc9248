"""The host's side of one worker process."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from cbaseline import build as native
from cuda_overhead.measure import origins
from cuda_overhead.measure.origins import PackageOrigin
from cuda_overhead.subject.base import BrokenCommit, Build, UnmeasurableCommit
from cuda_overhead.system import CannotMeasure, Interpreter, processes, urls
from cuda_overhead.worker import heap_layout, spec
from cuda_overhead.worker.spec import LOADING_PACKAGES, Spec
from cuda_overhead.worker.suite.operation import Operation

WORKER_SCRIPT = Path(spec.__file__).with_name("__main__.py")
START_TIMEOUT_S = 180.0


@dataclass(frozen=True)
class WorkerCommand:
    """How to start a worker for one build."""

    interpreter: Interpreter
    spec: Spec
    env: dict[str, str]
    build: Build
    cache: Path
    under: tuple[str, ...] = ()
    """A command that runs the worker, such as Valgrind."""
    without_gpu: Callable[[], "WorkerCommand"] | None = field(default=None, compare=False)
    """For a worker on a GPU: makes the command for the same build on the null driver."""

    @property
    def python(self) -> Path:
        return self.interpreter.executable

    @property
    def packages(self) -> dict[str, str]:
        return self.build.packages

    def on_null_driver(self) -> "WorkerCommand":
        return self.without_gpu() if self.without_gpu else self

    def running(self, operation: type[Operation]) -> "WorkerCommand":
        """Return the command whose workers run that operation. A generated one uses no GPU."""
        return self.on_null_driver() if operation.generated else self

    def shifted(self, steps: int) -> Self:
        """Return this command with the worker's heap moved as a whole, for timing."""
        return replace(self, env=self.env | {heap_layout.SHIFT_VARIABLE: str(steps)})

    def repeatable(self, number: int = 0) -> Self:
        """Return this command set up for counting, with its objects in that numbered layout."""
        env = self.env | {"PYTHONHASHSEED": "0", heap_layout.LAYOUT_VARIABLE: str(number)}
        return replace(self, env=native.with_allocator(env, self.cache))

    def traced(self) -> Self:
        """Return this command set up for an audit of the GIL and of calls to libraries.

        Of a library's files, the last is the one that is called.
        """
        files = (self.spec.libraries.get(name, [])[-1:] for name in ("nvrtc", "nvjitlink"))
        traced = [Path(file) for last in files for file in last]
        env = native.with_gil_watch(self.env, self.cache, traced)
        return replace(self, spec=replace(self.spec, is_traced=True), env=env)


class WorkerDied(Exception):
    def __init__(self, how: str, stderr: str, status: int = 0) -> None:
        super().__init__(f"the worker {how}")
        self.stderr = stderr
        self.was_killed = -status in (signal.SIGKILL, signal.SIGTERM)
        """By another process or by the kernel, as for memory. A crash is another signal."""
        self.has_overrun = -status == signal.SIGPROF
        """A count has gone past its limit of time."""


class Worker:
    def __init__(self, command: WorkerCommand) -> None:
        """Start the process and return at once, so that a pair's workers import side by side."""
        self._command = command
        self.origins: set[PackageOrigin] = set()
        """The side's own folders, once `hello` has been called."""
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [*command.under, command.python, "-P", WORKER_SCRIPT, command.spec.encode()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=command.env,
            process_group=0,
            preexec_fn=processes.die_with_parent,  # noqa: PLW1509
        )

    @property
    def pid(self) -> int:
        return self._process.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        if self._process.returncode is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError), self._stderr, self._process:
            pass  # waits for it, and closes the pipes

    def hello(self) -> tuple[dict[str, str], dict[str, str]]:
        """Check that the worker has the build. Return the packages' and the libraries' versions."""
        reply = self.start("hello")
        build, reported = self._command.build, reply["packages"]
        imported = {name: found["version"] for name, found in reported.items()}
        self.origins = {
            PackageOrigin(name, Path(found["folder"])) for name, found in reported.items()
        }
        # With no folder there is nothing to hold to: an editable install outruns its metadata.
        if build.folder:
            own = origins.within(build)
            # A library's build leaves it to the Python to supply the dependencies that that has.
            held = [o for o in self.origins if not build.library or o.package in build.packages]
            if strays := origins.strays(held, own):
                stray = strays[0]
                raise UnmeasurableCommit(
                    f"A worker imported {stray}, but this commit has "
                    f"{build.packages.get(stray.package, 'none')}. Remove the stray copy."
                )
            self.origins |= own
        for name, pinned in build.packages.items() if build.folder and build.released else ():
            if imported.get(name, pinned) != pinned:
                raise BrokenCommit(
                    f"A worker imported {name} {imported[name]}, but this commit has {pinned}. "
                    "Delete .asv/."
                )
        return self._command.packages | imported, reply["libraries"]

    def open(self, cores: list[int] | None) -> None:
        """Have the worker open the driver.

        The worker is pinned to the first of `cores`, and any threads that an operation starts are
        pinned to the others.
        """
        if refusal := self.start("open", cores=cores).get("refused"):
            if self._command.spec.null:
                raise BrokenCommit(f"Before measuring, {refusal}")
            raise CannotMeasure(
                f"The GPU gives no context: {refusal}. Check `nvidia-smi` for other processes."
            )

    def start(self, step: str, **arguments: Any) -> dict[str, Any]:
        """Ask for a step that belongs to no series. If the worker dies, say whose fault that is."""
        try:
            return self.ask(step, START_TIMEOUT_S, **arguments)
        except WorkerDied as death:
            last = death.stderr.strip().rpartition("\n")[2][:300]
            processes.raise_if_machine_fault(last)
            if death.was_killed or not self._has_reached_the_packages():
                raise CannotMeasure(
                    f"No worker can start on this machine: {death}. {last}\nCheck its memory, and "
                    "run `cuda-overhead doctor`. Everything under .asv/ can be deleted."
                ) from None
            raise BrokenCommit(f"Before measuring, {death}: {last}") from None

    def ask(self, action: str, timeout_s: float, **arguments: Any) -> dict[str, Any]:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        with contextlib.suppress(BrokenPipeError):
            os.write(requests.fileno(), json.dumps({"do": action, **arguments}).encode() + b"\n")
        if not processes.wait_for_output(replies, timeout_s):
            raise WorkerDied(f"hung: no answer within {timeout_s:g} s", self._said())
        line = replies.readline()
        if not line.endswith(b"\n"):
            status = self._process.wait()
            raise WorkerDied(processes.ending(status), self._said(), status)
        reply: dict[str, Any] = json.loads(line)
        return reply

    def _said(self) -> str:
        said = processes.last_said(self._stderr.fileno())
        return urls.hidden(said.replace(LOADING_PACKAGES, ""))

    def _has_reached_the_packages(self) -> bool:
        return LOADING_PACKAGES.encode() in os.pread(self._stderr.fileno(), 2**20, 0)
