"""A cuda-python checkout: a subject whose commits are built from source."""

import functools
import hashlib
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from cbaseline import build as native
from cuda_overhead.errors import warn
from cuda_overhead.files import scratch_folder
from cuda_overhead.interpreter import Interpreter
from cuda_overhead.subject import ledger, libraries, pep517, sources, user_repo
from cuda_overhead.subject.base import BrokenCommit, Build
from cuda_overhead.subject.build_cache import BuildCache
from cuda_overhead.subject.history import LOADER
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.subject.sources import Source
from cuda_overhead.subject.toolkit import Toolkit
from cuda_overhead.subject.wheels import WheelStore, compile_bytecode, link_into, unzip

_BUILD_VARIABLES = (
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "CUDA_PYTHON_TOOLCHAIN",
    "CUDA_PYTHON_COVERAGE",
)


@dataclass(frozen=True)
class _Step:
    source: Source
    key: str
    """Covers the source, all that it is built against, and the toolchain."""
    tools: list[Path]
    toolkit: Toolkit | None


class Checkout:
    name = "checkout"

    def __init__(self, location: str, ledger_path: Path, store: WheelStore) -> None:
        self.repo = user_repo.locate(location, store.cache)
        self.branches = user_repo.branches(self.repo)
        self.revision_help = (
            f"The repo is {location}, with the branches {', '.join(self.branches[:8])}."
        )
        self._ledger_path, self._store = ledger_path, store
        self._cache, self._logs = BuildCache(store.cache / "checkout"), store.cache / "logs"
        self._said: set[str] = set()

    def identity(self, commit: str, python: Interpreter) -> str:
        return _digest([step.key for step in self._plan(commit, python)])

    def parts(self, commit: str, python: Interpreter) -> list[Wheel]:
        return [self._store.adopt(file) for file in self._wheels(commit, python)]

    def build(self, commit: str, python: Interpreter) -> Build:
        wheels = self._wheels(commit, python)
        packages = {
            name: str(version)
            for name, version, _, _ in (parse_wheel_filename(w.name) for w in wheels)
        }

        def fill(folder: Path) -> None:
            for wheel in wheels:
                if (unpacked := wheel.with_name("unpacked")).is_dir():
                    link_into(folder, [unpacked])
                else:
                    unzip(wheel, folder)
            compile_bytecode(folder, python)

        # A wheel that was evicted and built again may have another version in its name.
        folder = self._cache.get(
            f"build-{_digest([(w.parent.name, w.name) for w in wheels])}", fill
        )
        major = self._cuda_version(commit) // 1000
        return Build(folder, dict[str, str](packages.items()), major, released=False)

    def mismatch(self, commit: str, installed: dict[str, str]) -> str | None:
        return None

    def caveat(self) -> str | None:
        if user_repo.has_uncommitted_changes(self.repo):
            return f"{self.repo} has uncommitted changes. They are not measured: commit them first."
        return None

    def _cuda_version(self, commit: str) -> int:
        tagged = sources.tagged_version(self.repo, commit)
        known = tagged if tagged and tagged[0] in libraries.MAJORS else (libraries.MAJORS[-1], 0)
        return sources.cuda_version(self.repo, commit) or known[0] * 1000 + known[1] * 10

    def _plan(self, commit: str, python: Interpreter) -> list[_Step]:
        found = sources.read(self.repo, commit)
        if "cuda-bindings" not in (source.package for source in found):
            raise BrokenCommit("This commit has no cuda_bindings project. Is the repo cuda-python?")
        toolkit = Toolkit.of_version(self._cuda_version(commit))
        compiled = (
            toolkit.identity,
            native.compiler_version(),
            [os.environ.get(name) for name in _BUILD_VARIABLES],
        )
        steps: list[_Step] = []
        for source in found:
            tools, is_pure = (
                self._tools(pep517.third_party(source.tools), python),
                source.package == LOADER,
            )
            inputs = (
                source.digest,
                [s.key for s in steps],
                [tool.name for tool in tools],
                python.abi,
                is_pure or compiled,
            )
            steps.append(
                _Step(
                    source,
                    f"{source.folder}-{_digest(inputs)}",
                    tools,
                    None if is_pure else toolkit,
                )
            )
        return steps

    def _tools(self, wanted: list[str], python: Interpreter) -> list[Path]:
        """Resolved once, so that a new release of Cython is not taken for a commit's doing."""
        key = f"tools-{_digest((wanted, python.abi))}"
        folder = self._cache.get(key, lambda new: pep517.download_tools(wanted, python, new))
        return sorted(
            w for w in folder.glob("*.whl") if pep517.third_party([parse_wheel_filename(w.name)[0]])
        )

    def _wheels(self, commit: str, python: Interpreter) -> list[Path]:
        steps = self._plan(commit, python)
        wheels = [] if steps[0].source.package == LOADER else self._released_loader(commit, python)
        for step in steps:
            entry = self._cache.get(
                step.key, functools.partial(self._make, commit, step, wheels, python)
            )
            if (entry / "fault").is_file():
                raise BrokenCommit(
                    f"{step.source.package} does not build: {(entry / 'fault').read_text('utf-8')} "
                    f"(The log is {os.path.relpath(self._log(step))}. To try again, delete "
                    f"{os.path.relpath(entry)}.)"
                )
            wheels.append(next(entry.glob("*.whl")))
        return wheels

    def _log(self, step: _Step) -> Path:
        return self._logs / f"{step.key}.log"

    def _make(
        self, commit: str, step: _Step, siblings: list[Path], python: Interpreter, entry: Path
    ) -> None:
        log, start_s = self._log(step), time.monotonic()
        log.parent.mkdir(exist_ok=True)
        log.write_text(f"{step.source.package} at {commit}, with {step.toolkit or 'no headers'}\n")
        print(
            f"Building {step.source.package} at {commit[:8]}. Log: {os.path.relpath(log)}",
            file=sys.stderr,
            flush=True,
        )
        with scratch_folder(entry) as work:
            user_repo.copy_commit(self.repo, commit, work / "source")
            env = pep517.variables(
                step.toolkit.root(self._cache) if step.toolkit else None, work
            ) | self._version(commit, step)
            try:
                wheel = pep517.build_wheel(
                    work / "source" / step.source.folder,
                    entry,
                    python=python,
                    tools=step.tools,
                    siblings=siblings,
                    env=env,
                    work=work,
                    log=log,
                )
            except pep517.SourceFault as fault:
                (entry / "fault").write_text(str(fault).replace(f"{work}/source/", ""), "utf-8")
                return
        unzip(wheel, entry / "unpacked")
        print(
            f"Built {wheel.name} in {time.monotonic() - start_s:.0f} s", file=sys.stderr, flush=True
        )

    def _version(self, commit: str, step: _Step) -> dict[str, str]:
        """Core refuses bindings whose version is too old, and with stale tags it would be."""
        if step.source.package == "cuda-bindings" and step.toolkit:
            needed = step.toolkit.major, step.toolkit.minor
            if (sources.tagged_version(self.repo, commit) or (0, 0)) < needed:
                return {"SETUPTOOLS_SCM_PRETEND_VERSION": "{}.{}.0+g{}".format(*needed, commit[:8])}
        return {}

    def _released_loader(self, commit: str, python: Interpreter) -> list[Path]:
        """A backport branch has no cuda_pathfinder, and depends on its releases."""
        if not sources.mentions(self.repo, commit, LOADER):
            return []
        releases = (r for r in ledger.read(self._ledger_path) if r.package == LOADER)
        wheel = max(releases, key=lambda release: Version(release.version)).wheel_for(python.wheels)
        assert wheel is not None  # it is pure Python
        if wheel.version not in self._said:
            self._said.add(wheel.version)
            warn(
                f"{commit[:8]} needs {LOADER} but has no source for it. The release "
                f"{wheel.version} is used."
            )
        return self._store.files([wheel], python.wheels)


def _digest(inputs: object) -> str:
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()[:20]
