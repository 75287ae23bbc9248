"""Run ordinary benchmarks by asv's own runner, against one build and its driver."""

import contextlib
import functools
import importlib.util
import json
import math
import os
import shutil
import signal
import statistics
import subprocess
import tempfile
import weakref
from dataclasses import dataclass, field, replace
from pathlib import Path

from cuda_overhead.measure.worker import WORKER_SCRIPT, WorkerCommand
from cuda_overhead.model.suite.ordinary import Ordinary
from cuda_overhead.system import digest, processes, urls
from cuda_overhead.worker import placement
from cuda_overhead.worker.errors import machine_fault, with_advice

_SCRIPT = WORKER_SCRIPT.parent / "suite/asv_runner_step.py"
_RUNNERS_PACKAGES = ("asv_runner", "pympler", "cuda_overhead")
"""Ours too, since one file may hold operations and ordinary benchmarks."""
_QUICK = {"number": 1, "repeat": 1, "rounds": 1, "warmup_time": 0, "min_run_count": 1}


@dataclass(frozen=True)
class OrdinaryResult:
    """A value, which for a time is in seconds, or why there is none."""

    value: float | None = None
    skipped: str | None = None
    failed: str | None = None
    said: str = ""
    profile: bytes = b""


@dataclass(eq=False)
class OrdinaryRunner:
    command: WorkerCommand
    _caches: dict[str, OrdinaryResult] = field(default_factory=dict)
    """How each `setup_cache` ended. It runs once for a build."""

    def run(
        self,
        name: str,
        kind: type[Ordinary],
        timeout_s: float,
        *,
        core: int | None = None,
        quick: bool = False,
        profile: bool = False,
    ) -> OrdinaryResult:
        """Run one ordinary benchmark in a fresh process."""
        if kind.broken:
            return OrdinaryResult(failed=kind.broken)
        timeout_s, key = getattr(kind, "timeout", None) or timeout_s, kind.cache_key
        # A setup_cache may leave files for its benchmarks, so they share its folder.
        (folder := self._folder / digest(key)).mkdir(exist_ok=True)
        name = name if kind.case is None else ""  # the runner then has no name to check
        if key and key not in self._caches:
            step = ["setup_cache", kind.identifier, name, "{}", "None"]
            self._caches[key] = self._step(step, folder, kind.cache_timeout or timeout_s)
        if key and (cached := self._caches[key]).failed:
            return OrdinaryResult(failed=f"setup_cache: {cached.failed}", said=cached.said)
        given = (_QUICK if quick else {}) | {"cpu_affinity": None if core is None else [core]}
        step = ["run", kind.identifier, name, json.dumps(given), "profile" if profile else "None"]
        done = self._step(step, folder, timeout_s)
        return done if done.failed else _read(folder, done.said)

    @functools.cached_property
    def _folder(self) -> Path:
        """A scratch folder with links to the packages of asv's runner, and to no others of ours."""
        folder = Path(tempfile.mkdtemp(prefix="cuda-overhead-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        for package in _RUNNERS_PACKAGES:
            spec = importlib.util.find_spec(package)
            assert spec
            (folder / package).symlink_to(Path(spec.origin or "").parent)
        return folder

    def _environment(self) -> dict[str, str]:
        spec, env = self.command.spec, self.command.env
        libraries = [str(Path(files[-1]).parent) for files in spec.libraries.values() if files]
        with_runner = replace(spec, fallbacks=[*spec.fallbacks, str(self._folder)])
        return env | {
            **placement.variables(env, with_runner.placement),
            "LD_LIBRARY_PATH": ":".join(filter(None, [env.get("LD_LIBRARY_PATH"), *libraries])),
            "ASV": "true",
            "ASV_CONF_DIR": str(Path.cwd()),
        }

    def _step(self, arguments: list[str], folder: Path, timeout_s: float) -> OrdinaryResult:
        for left in ("result.json", "error.txt", "profile"):
            (folder / left).unlink(missing_ok=True)
        step, *rest = arguments
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                [self.command.python, "-P", _SCRIPT, step, self.command.spec.benchmarks, *rest],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=folder,
                env=self._environment(),
                process_group=0,
                preexec_fn=processes.die_with_parent,  # noqa: PLW1509
            )
            try:
                failed = process.wait(timeout_s) and f"it {processes.ending(process.returncode)}"
            except subprocess.TimeoutExpired:
                failed = f"it hung: no answer within {timeout_s:g} s"
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            said = urls.hidden(processes.last_said(output.fileno()))
        if failed and (error := folder / "error.txt").is_file():
            failed = with_advice(urls.hidden(error.read_text("utf-8")))
            if number := machine_fault(failed):
                raise OSError(number, os.strerror(number))
        return OrdinaryResult(failed=failed or None, said=said)


def _read(folder: Path, said: str) -> OrdinaryResult:
    if not (file := folder / "result.json").is_file():
        return OrdinaryResult(failed="it exited with no result", said=said)
    value = json.loads(file.read_bytes())
    if isinstance(value, dict) and value.get("samples"):
        value = statistics.median(value["samples"])
    if not isinstance(value, int | float) or math.isinf(value):
        return OrdinaryResult(failed=f"it gave {value!r:.80}, and not a number", said=said)
    if math.isnan(value):
        return OrdinaryResult(skipped="the benchmark skips this case")
    profile = folder / "profile"
    return OrdinaryResult(float(value), profile=profile.read_bytes() if profile.is_file() else b"")
