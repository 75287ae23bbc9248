"""A release of cuda-bindings in which a few functions do extra work, and the size of that work."""

import dataclasses
import math
import re
import statistics
import tempfile
import zipfile
from pathlib import Path

from cbaseline import build as native
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.subject import ledger
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.system import digest, processes

SERIES = {
    "cuEventRecord": "event.Record.time_bindings",
    "cuStreamQuery": "stream.Query.time_bindings",
    "cuMemsetD8Async": "memory.MemsetAsync.time_bindings",
}
"""Each planted function, and the only series that calls it. Keep these out of any tuning."""

Each = dict[str, float]
"""By function."""

_PROCESSES, _LARGE_SHARE = 15, 0.25
_HERE = Path(__file__).parent
_PLANT = """
from cuda.bindings import _extra_work, driver
_shares, _steps = {shares}, {steps}
_originals = {{name: getattr(driver, name) for name in _shares}}
for _name, _original in _originals.items():
    setattr(driver, _name, _extra_work.wrap(_original, int(_steps[_name]), _shares[_name]))
"""
_NONE = dict.fromkeys(SERIES, 0.0)


class Planter:
    def __init__(self, workspace: Workspace, recorder: Recorder, folder: Path) -> None:
        self._workspace, self._python, self._folder = workspace, recorder.platform.python, folder
        head = workspace.revisions.commit("HEAD")
        command = recorder.command(head)
        self._env, self._counting_env = command.env, command.repeatable().env
        parts = {wheel.package: wheel for wheel in workspace.subject.parts(head, self._python)}
        self._source, self._others = parts.pop("cuda-bindings"), list(parts.values())
        self._extension = folder / "_extra_work.so"
        source = _HERE / "extra_work.c"
        options = [*native.FLAGS, "-shared", "-isystem", str(self._python.include)]
        processes.output(
            [*native.compiler(), *options, source, "-o", self._extension],
            "extra_work.c does not compile",
        )

    def wheel(self, steps: Each, shares: Each) -> Path:
        """The newest bindings as a post-release: the first with no extra work, or the second."""
        (source,) = self._workspace.wheels.files([self._source], self._python.wheels)
        old = self._source.version
        new = f"{old}.post{1 if steps == shares == _NONE else 2}"
        path = self._folder / digest((steps, shares)) / source.name.replace(old, new)
        path.parent.mkdir(exist_ok=True)
        with zipfile.ZipFile(source) as original, zipfile.ZipFile(path, "w") as planted:
            for name in original.namelist():
                content = original.read(name)
                if name == "cuda/bindings/__init__.py":
                    content += _PLANT.format(steps=steps, shares=shares).encode()
                elif name.endswith(("/_version.py", "/METADATA")):
                    content = content.replace(old.encode(), new.encode())
                planted.writestr(zipfile.ZipInfo(name.replace(old, new)), content)
            planted.writestr(
                zipfile.ZipInfo("cuda/bindings/_extra_work.so"), self._extension.read_bytes()
            )
        return path

    def idle(self) -> Wheel:
        """The base for `slower_by`, with a wrapper that adds no work.

        The wrapper costs up to 1%, and not the same in every caller, so both sides must have it.
        """
        return self._built()[0]

    def slower_by(self, wanted: float) -> tuple[Wheel, Each]:
        """The wheel, and its slowdowns as plain loops in fresh processes find them."""
        # Scaled from a large share, because noise in a small one would scale the plant too.
        large = self._built(shares=dict.fromkeys(SERIES, _LARGE_SHARE))[1]
        shares = {f: _LARGE_SHARE * wanted / self._slowdown(large, f) for f in SERIES}
        wheel, build = self._built(shares=shares)
        return wheel, {function: self._slowdown(build, function) for function in SERIES}

    def longer_by(self, wanted: float) -> tuple[Wheel, Each]:
        """The wheel, and its further instructions as the totals of whole processes give them."""
        build, steps, totals = self._built()[1], {}, {}
        for f in SERIES:
            nothing, original = totals[f] = [
                self._total(build, f, m) for m in ("nothing", "original")
            ]
            floor, far = (self._total(build, f, "planted", count) for count in ("0", "100"))
            missing = wanted * (original - nothing) - (floor - original)
            steps[f] = max(0.0, math.ceil(missing / (far - floor) * 100))
        wheel, build = self._built(steps)
        return wheel, {
            function: (self._total(build, function, "planted") - original) / (original - nothing)
            for function, (nothing, original) in totals.items()
        }

    def _built(self, steps: Each = _NONE, shares: Each = _NONE) -> tuple[Wheel, str]:
        wheel = self._workspace.wheels.adopt(self.wheel(steps, shares))
        return wheel, str(self._workspace.wheels.merged([wheel, *self._others], self._python))

    def _script(self, *arguments: str) -> list[str | Path]:
        return [self._python.executable, "-P", _HERE / "planted_call.py", *arguments]

    def _slowdown(self, build: str, function: str) -> float:
        command = self._script(build, function, "ratio")
        ratios = (
            float(processes.output(command, "The plain loop failed", env=self._env))
            for _ in range(_PROCESSES)
        )
        return statistics.median(ratios) - 1

    def _total(self, build: str, *arguments: str) -> int:
        with tempfile.NamedTemporaryFile() as out:
            valgrind = [
                "valgrind",
                "--tool=cachegrind",
                "--cache-sim=no",
                f"--cachegrind-out-file={out.name}",
            ]
            processes.output(
                [*valgrind, *self._script(build, *arguments)],
                "Valgrind failed",
                env=self._counting_env,
            )
            return int(re.findall(rb"summary: (\d+)", Path(out.name).read_bytes())[0])


def release(root: Path, wheel: Wheel) -> None:
    """Make the wheel the newest commit of the workspace at `root`."""
    releases = ledger.read(root / "releases.jsonl")
    planted = dataclasses.replace(
        releases[-1],
        package=wheel.package,
        version=wheel.version,
        wheels={wheel.filename: wheel.sha256},
    )
    ledger.write(root / "releases.jsonl", [*releases, planted])
