"""A release of cuda-bindings in which one function does extra work, and the size of that work."""

import dataclasses
import math
import re
import statistics
import tempfile
import zipfile
from pathlib import Path

from cbaseline import build as native
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure import counting
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.subject import ledger
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.system import processes

SERIES = "pointer_attributes.MemoryType.time_bindings"
"""The only one that calls the planted function."""

_PROCESSES = 9
_HERE = Path(__file__).parent
_PLANT = """
from cuda.bindings import _extra_work, driver
_original, _share = driver.cuPointerGetAttribute, {share}
driver.cuPointerGetAttribute = _extra_work.wrap(_original, {steps}, _share)
"""


class Planter:
    def __init__(self, workspace: Workspace, recorder: Recorder, folder: Path) -> None:
        self._workspace, self._python, self._folder = workspace, recorder.platform.python, folder
        head = workspace.revisions.commit("HEAD")
        self._env = recorder.command(head).env
        parts = {wheel.package: wheel for wheel in workspace.subject.parts(head, self._python)}
        self._source, self._others = parts.pop("cuda-bindings"), list(parts.values())
        self._extension = folder / "_extra_work.so"
        source = _HERE / "extra_work.c"
        options = [*native.FLAGS, "-shared", "-isystem", str(self._python.include)]
        processes.output(
            [*native.compiler(), *options, source, "-o", self._extension],
            "extra_work.c does not compile",
        )

    def wheel(self, steps: int = 0, share: float = 0.0) -> Path:
        """The newest bindings as a post-release: the first with no extra work, or the second."""
        (source,) = self._workspace.wheels.files([self._source], self._python.wheels)
        old = self._source.version
        new = f"{old}.post{2 if steps or share else 1}"
        path = self._folder / f"{steps}-{share}" / source.name.replace(old, new)
        path.parent.mkdir(exist_ok=True)
        with zipfile.ZipFile(source) as original, zipfile.ZipFile(path, "w") as planted:
            for name in original.namelist():
                content = original.read(name)
                if name == "cuda/bindings/__init__.py":
                    content += _PLANT.format(steps=steps, share=share).encode()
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

    def slower_by(self, wanted: float) -> tuple[Wheel, float]:
        """The wheel, and its slowdown as plain loops in fresh processes find it."""
        share = 1.05 * wanted  # the loop around the call is not repeated
        for _ in range(4):
            wheel, build = self._built(share=share)
            found = self._slowdown(build)
            if math.isclose(found, wanted, rel_tol=0.05):
                break
            share *= wanted / found
        return wheel, found

    def longer_by(self, wanted: float) -> tuple[Wheel, float]:
        """The wheel, and its further instructions as the totals of whole processes give them."""
        _, build = self._built()
        nothing, original = self._total(build, "nothing"), self._total(build, "original")
        floor, far = (self._total(build, "planted", steps) for steps in ("0", "100"))
        missing = wanted * (original - nothing) - (floor - original)
        wheel, build = self._built(max(0, math.ceil(missing / (far - floor) * 100)))
        return wheel, (self._total(build, "planted") - original) / (original - nothing)

    def _built(self, steps: int = 0, share: float = 0.0) -> tuple[Wheel, str]:
        wheel = self._workspace.wheels.adopt(self.wheel(steps, share))
        return wheel, str(self._workspace.wheels.merged([wheel, *self._others], self._python))

    def _script(self, *arguments: str) -> list[str | Path]:
        return [self._python.executable, "-P", _HERE / "planted_call.py", *arguments]

    def _slowdown(self, build: str) -> float:
        command = self._script(build, "ratio")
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
                env=self._env | counting.REPEATABLE,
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
