"""Turn a plan into wheels, and keep each by all that went into it."""

import contextlib
import functools
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import parse_wheel_filename

from cuda_overhead.subject import line_tables
from cuda_overhead.subject.base import BrokenCommit, BuiltWith, UnmeasurableCommit
from cuda_overhead.subject.build_cache import BuildCache
from cuda_overhead.subject.checkout import (
    compiling,
    importing,
    pep517,
    progress,
    projects,
    tools,
    user_repo,
)
from cuda_overhead.subject.checkout.plan import Part, Plan
from cuda_overhead.subject.checkout.toolchain import Toolchain
from cuda_overhead.subject.checkout.toolkit import Toolkit
from cuda_overhead.subject.wheels import WheelStore, install_over
from cuda_overhead.system import Interpreter, say, warn
from cuda_overhead.system.files import digest, scratch_folder, write_atomically


@dataclass(frozen=True)
class _Keyed:
    part: Part
    key: str
    tools: Path
    toolkit: Toolkit | None
    """None if it needs no headers from us."""


@dataclass(frozen=True)
class Builder:
    """Builds one commit for one Python."""

    repo: Path
    commit: str
    plan: Plan
    python: Interpreter
    store: WheelStore
    cache: BuildCache
    toolchain: Toolchain

    def identity(self) -> str:
        stand_in = self.plan.stand_in and self.plan.stand_in.version
        return digest([stand_in, *(keyed.key for keyed in self._keyed())])

    def is_cached(self) -> bool:
        return all(self.cache.find(keyed.key) for keyed in self._keyed())

    def wheel_keys(self) -> dict[str, str]:
        released = {each.package: each.version for each in filter(None, [self.plan.stand_in])}
        return released | {k.part.project.package: k.key.rpartition("-")[2] for k in self._keyed()}

    def built_with(self) -> BuiltWith:
        build_tools = {}
        for keyed in self._keyed():
            headers = [keyed.toolkit.label] if keyed.toolkit else []
            build_tools[keyed.part.project.package] = " ".join(tools.names(keyed.tools) + headers)
        is_compiled = any(part.is_compiled for part in self.plan.parts)
        return BuiltWith(self.toolchain.described() if is_compiled else {}, build_tools)

    def wheels(self) -> list[Path]:
        """Return the wheels. Each is built with those before it installed, and then checked."""
        wheels: list[Path] = []
        if self.plan.stand_in:
            wheel = self.plan.stand_in.wheel_for(self.python.wheels)
            assert wheel is not None  # it is pure Python
            wheels += self.store.files([wheel], self.python.wheels)
        for keyed in self._keyed():
            siblings = self.installed(wheels) if wheels else None
            entry = self.cache.get(keyed.key, functools.partial(self._make, keyed, siblings))
            wheels.append(next(entry.glob("*.whl")))
        return wheels

    def installed(self, wheels: list[Path]) -> Path:
        """Return the folder that has these wheels. The last one is checked to import."""
        package = parse_wheel_filename(wheels[-1].name)[0]
        part = next((part for part in self.plan.parts if part.project.package == package), None)

        def fill(folder: Path) -> None:
            earlier = self.installed(wheels[:-1]) if wheels[1:] else None
            install_over(folder, earlier, wheels[-1:], self.python)
            if not (part and part.import_check):
                return
            if problem := importing.problem(part.import_check, folder, self.python, self.store):
                message = f"{package} at {self.commit[:8]} does not import: {problem}"
                if not part.is_optional:
                    raise BrokenCommit(message)
                warn(message)  # its series will fail, and the others can still be measured

        # A wheel that was evicted and built again may have another version in its name.
        names = [(wheel.parent.name, wheel.name) for wheel in wheels]
        return self.cache.get(f"build-{digest((names, self.python.abi))}", fill)

    def _keyed(self) -> list[_Keyed]:
        """Return the parts with their keys. A key covers no other project's Python files."""
        toolkit = Toolkit.of_version(self.plan.cuda_version) if self.plan.cuda_version else None
        against: list[object] = [toolkit and toolkit.identity, self.toolchain, compiling.OWN_FLAGS]
        keyed = []
        for part in self.plan.parts:
            project, is_pure = part.project, not part.is_compiled
            folder = self._tools(part, project.metadata.tools)
            common = (tools.names(folder), part.version, self.python.abi, is_pure or against)
            key = f"{project.package}-{digest((project.digest, common))}"
            keyed.append(_Keyed(part, key, folder, None if is_pure else toolkit))
            if not is_pure:
                against = [project.compiled_digest, common]
        return keyed

    def _tools(self, part: Part, wanted: Sequence[str]) -> Path:
        others = projects.without(wanted, self.plan.own_packages)
        return tools.installed(others, part.tools_date_s, self.python, self.cache, self.store.pip)

    def _make(self, keyed: _Keyed, siblings: Path | None, entry: Path) -> None:
        """Build one wheel. A fault is kept apart from the key, since a sibling may cause it."""
        package = keyed.part.project.package
        log = self.store.cache / "logs" / f"{package}-{digest((keyed.key, str(siblings)))}.log"
        fault = log.with_suffix(".fault")
        if not fault.is_file():
            log.parent.mkdir(exist_ok=True)
            used = f"{keyed.toolkit or 'no headers'} and {', '.join(tools.names(keyed.tools))}"
            log.touch(0o600)
            log.write_text(f"{package} at {self.commit}, with {used}\n", "utf-8")
            say(f"Building {package} at {self.commit[:8]}. Log: {os.path.relpath(log)}")
            with scratch_folder(self.cache.folder) as work:
                try:
                    return self._run(keyed, siblings, entry, work.resolve(), log)
                except pep517.SourceFault as error:
                    self._rule_out_the_machine(keyed, error, work, log)
                    write_atomically(fault, str(error).replace(f"{work.resolve()}/source/", ""))
        raise BrokenCommit(
            f"{package} does not build: {fault.read_text('utf-8')} (The log is "
            f"{os.path.relpath(log)}. To try again, delete {os.path.relpath(fault)}.)"
        )

    def _rule_out_the_machine(
        self, keyed: _Keyed, error: pep517.SourceFault, work: Path, log: Path
    ) -> None:
        """Raise if this machine may be why the build failed, so that the commit is not blamed."""
        if not keyed.part.is_compiled:
            return
        self.toolchain.require_working(self.python, work)
        if keyed.toolkit and keyed.toolkit.users and error.lacks_file:
            raise UnmeasurableCommit(
                f"{keyed.part.project.package} needs a header or library that your toolkit may "
                "lack. Unset CUDA_HOME and CUDA_PATH to build against NVIDIA's wheels. The log "
                f"is {os.path.relpath(log)}."
            )

    def _run(self, keyed: _Keyed, siblings: Path | None, out: Path, work: Path, log: Path) -> None:
        """Run the backend on a new copy of the source, which has no file of another commit."""
        part, start_s = keyed.part, time.monotonic()
        user_repo.copy_commit(self.repo, self.commit, work / "source")
        project, events = work / "source" / part.project.folder, work / compiling.EVENTS
        env = compiling.variables(self.toolchain)
        if part.is_compiled:
            env |= compiling.native_variables(work, project, self.cache)
        if toolkit := keyed.toolkit:
            root = toolkit.root(self.cache, self.store.pip)
            env |= compiling.toolkit_variables(env, toolkit.major, root)
        version = {"SETUPTOOLS_SCM_PRETEND_VERSION": part.version} if part.version else {}
        against = toolkit and toolkit.identity, keyed.tools.name
        keeping = compiling.keeping_parsed_headers(project, against, self.cache)
        with keeping if self.plan.keeps_parsed_headers else contextlib.nullcontext():
            wheel = pep517.build_wheel(
                project,
                out,
                python=self.python,
                packages=[keyed.tools, *([siblings] if siblings else [])],
                more_tools=functools.partial(self._tools, part),
                env=env | version,
                work=work,
                log=log,
                display=progress.Display(part.project.package, events, compiling.jobs()),
            )
        line_tables.keep(work / line_tables.FOLDER, project, part.project.folder, wheel)
        said = f"Built {wheel.name} in {time.monotonic() - start_s:.0f} s"
        if modules := progress.read(events):
            new, files = progress.count(modules, "translated"), compiling.files_compiled(work)
            said += f". Modules: {len(modules)}, new from Cython: {new}, files compiled: "
            said += "all" if files is None else str(files)
        say(said)
