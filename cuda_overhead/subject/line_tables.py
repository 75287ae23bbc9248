"""From an address in a module that was built from a checkout to the line of source behind it.

Each package's wheel has a folder beside it. That holds NAME.debug and NAME.json for each module,
which checkout/inside/line_tables.py writes, a copy of the compiled sources, and the project's
folder in the repo.
"""

import bisect
import functools
import json
import os
import posixpath
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from cuda_overhead.model.causes.source_files import SourceFile, SourceLine
from cuda_overhead.subject.base import Build
from cuda_overhead.subject.wheel_contents import WheelContents
from cuda_overhead.system import processes
from cuda_overhead.system.files import digest, sha256_of

WORK = "/build"
"""What the debug information calls the temporary folder in which a wheel was built."""
FOLDER = "lines"
"""The folder of line tables, in a build's folder and then beside its wheel."""
_NOT_SOURCE = re.compile(r"(\.git|build|docs|tests|examples|benchmarks)/")
_SOURCES, _ABOUT = "source", "project"
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inl", ".cuh")
_BUILD_SCRIPTS = ("*.py", "*.toml", "*.cfg")
_PLACE = re.compile(r"(.*):(\d+)(?: \(discriminator \d+\))?")
_LINE_START = re.compile(r" \d+ +0x([0-9a-f]+)\b")
_START_UP = re.compile(
    r"(?m)^([0-9a-f]+) ([0-9a-f]+) [tT] \w*?__[pP]yx_(?:pymod_exec|modinit|Init|CreateCodeObjects)"
)

InlineChain = tuple[SourceLine, ...]
"""The lines that one instruction belongs to: its own, and then those that it was inlined into."""


def beside(wheels: Iterable[Path]) -> tuple[Path, ...]:
    """Return the tables of those wheels that we have built."""
    folders = (wheel.parent / FOLDER for wheel in wheels)
    return tuple(folder for folder in folders if (folder / _ABOUT).is_file())


def keep(made: Path, project: Path, folder_in_repo: str, wheel: Path) -> None:
    """Move a finished build's tables beside its wheel, with the source files that they name."""
    made.mkdir(exist_ok=True)
    every = (path.relative_to(project).as_posix() for path in project.rglob("*") if path.is_file())
    files = {name for name in every if not _NOT_SOURCE.match(name)}
    compiled = {name for name in files if name.endswith(_HEADERS)}

    @functools.cache
    def own_file(named: str) -> str:
        """Return the project's file that Cython means by the end of a path, or "" if none."""
        fitting = [name for name in files if f"/{name}".endswith(f"/{posixpath.normpath(named)}")]
        return fitting[0] if len(fitting) == 1 else ""

    for table in made.glob("*.json"):
        marks = {}
        for source, found in json.loads(table.read_bytes()).items():
            name = posixpath.normpath(source.removeprefix(f"{project}/"))
            if found:
                marks[name] = [(c_line, own_file(file), line) for c_line, file, line in found]
            compiled |= {file for _, file, _ in marks[name]} if found else {name}
        table.write_text(json.dumps(marks, separators=(",", ":")))
    for name in files & compiled.union(*map(_templates, compiled)):
        (made / _SOURCES / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(project / name, made / _SOURCES / name)
    scripts = sorted(path for pattern in _BUILD_SCRIPTS for path in project.glob(pattern))
    about = {"folder": folder_in_repo, "python_root": _python_root(files, WheelContents(wheel))}
    about["build_scripts"] = digest(list(map(sha256_of, scripts)))
    (made / _ABOUT).write_text(json.dumps(about))
    shutil.move(made, wheel.parent / FOLDER)


def _python_root(files: Collection[str], wheel: WheelContents) -> str:
    """Return the folder of the project in which most of the wheel's modules lie, such as src/."""
    roots = Counter(
        name[:at]
        for name in files
        if name.endswith(".py")
        for at in (0, *(found.end() for found in re.finditer("/", name)))
        if name[at:] in wheel.files
    )
    return min(roots, key=lambda root: (-roots[root], len(root)), default="")


class LineTables:
    """The source of one build. Without tables, as for released wheels, that is its Python files."""

    def __init__(self, build: Build) -> None:
        self._build = build
        self.has_tables = bool(build.line_tables)
        self._about = {f: json.loads((f / _ABOUT).read_bytes()) for f in build.line_tables}
        self._chains: dict[str, dict[int, InlineChain]] = {}
        self._line_at, self._marks = functools.cache(self._find_line), functools.cache(_read_marks)

    @functools.cached_property
    def files(self) -> dict[str, SourceFile]:
        """Return every source file: a Python file by its import path, others as in the project."""
        found = {}
        if root := self._build.folder:
            tops = [module.replace(".", "/") for module in self._build.under_test]
            python = (
                path for top in tops for end in ("/**/*.py", ".py") for path in root.glob(top + end)
            )
            found = {path.relative_to(root).as_posix(): path for path in python}
        for folder in self._build.line_tables:
            paths = filter(Path.is_file, (folder / _SOURCES).rglob("*"))
            found |= {path.relative_to(folder / _SOURCES).as_posix(): path for path in paths}
        files = {name: SourceFile(name, self._in_repo(name), path) for name, path in found.items()}
        origins = {name: each for name in files for each in _templates(name) if each in files}
        generated = {name: replace(files[name], template=files[origins[name]]) for name in origins}
        return {n: file for n, file in (files | generated).items() if n not in origins.values()}

    def chains(self, module: str, addresses: Collection[int]) -> dict[int, InlineChain]:
        """Return the lines of those addresses that have any in the project's own files."""
        if not addresses or not (folder := self._folder_of(module)):
            return {}
        known = self._chains.setdefault(module, {})
        if new := [address for address in addresses if address not in known]:
            said = processes.output(
                ["addr2line", "--addresses", "--inlines", "--exe", folder / f"{module}.debug"],
                f"The line table of {module} cannot be read",
                stdin="".join(f"{address:#x}\n" for address in new),
            )
            for entry in re.split(r"^0x", said, flags=re.MULTILINE)[1:]:
                address, *places = entry.splitlines()
                lines = (self._line_at(folder, module, place) for place in places)
                known[int(address, 16)] = _distinct(lines)
        return {address: known[address] for address in addresses if known[address]}

    def _find_line(self, folder: Path, module: str, place: str) -> SourceLine | None:
        """Return the project's line for a place that addr2line names."""
        if not (found := _PLACE.fullmatch(place)):
            return None
        project, marks = (
            f"{WORK}/source/{self._about[folder]['folder']}",
            self._marks(folder, module),
        )
        name, line = posixpath.normpath(found[1]).removeprefix(project), int(found[2])
        if name in marks:
            index = bisect.bisect(marks[name], line, key=lambda mark: mark[0])
            _, name, line = marks[name][index - 1] if index else (0, "", 0)
        elif name.startswith("build/"):  # Cython copies the headers that a module includes
            ends = (name[slash.end() :] for slash in re.finditer("/", name))
            name = next((end for end in ends if end in self.files and end.endswith(_HEADERS)), "")
        return SourceLine(name, line) if line and name in self.files else None

    def has_the_build_scripts_of(self, other: "LineTables") -> bool:
        """Return whether both builds are known to have been made by the same scripts."""
        ours, theirs = ([a.get("build_scripts") for a in t._about.values()] for t in (self, other))
        return all(ours) and ours == theirs

    def sources_of(self, module: str) -> set[str]:
        """Return the files that Cython has made the module from."""
        if not (folder := self._folder_of(module)):
            return set()
        return {file for own in self._marks(folder, module).values() for _, file, _ in own}

    def line_starts(self, module: str) -> set[int]:
        """Return the address of every instruction at which a line of C starts."""
        said = self._dump(module, "objdump", "--wide", "--dwarf=decodedline")
        return {int(address, 16) for address in _LINE_START.findall(said)}

    def start_up_code(self, module: str) -> list[range]:
        """Return the addresses of the functions in which Cython sets the module up."""
        found = _START_UP.findall(self._dump(module, "nm", "--print-size"))
        return [range(int(start, 16), int(start, 16) + int(size, 16)) for start, size in found]

    def _dump(self, module: str, *command: str) -> str:
        folder, plain = self._folder_of(module), os.environ | {"LC_ALL": "C"}
        assert folder
        failure = f"The line table of {module} cannot be read"
        return processes.output([*command, folder / f"{module}.debug"], failure, env=plain)

    def _folder_of(self, module: str) -> Path | None:
        return next((f for f in self._build.line_tables if (f / f"{module}.debug").is_file()), None)

    def has_table_of(self, module: str) -> bool:
        """Only a compiled module that setuptools has built has one."""
        return bool(self._folder_of(module))

    def _in_repo(self, name: str) -> str:
        for folder, about in self._about.items():
            if (folder / _SOURCES / name).is_file():
                return f"{about['folder']}{name}"
            if name in self._in_wheel[folder]:
                return f"{about['folder']}{about.get('python_root', '')}{name}"
        return name

    @functools.cached_property
    def _in_wheel(self) -> dict[Path, set[str]]:
        return {f: WheelContents(next(f.parent.glob("*.whl"))).files for f in self._about}


def _read_marks(folder: Path, module: str) -> dict[str, list[tuple[int, str, int]]]:
    """Return for each generated file where the code for each line of source starts in it."""
    return dict(json.loads((folder / f"{module}.json").read_bytes()))


def _templates(name: str) -> tuple[str, str]:
    """Return the names of the files that cuda-python's builds make such a file from."""
    stem, suffix = posixpath.splitext(name)
    return f"{name}.in", f"{stem}_linux{suffix}"


def _distinct(lines: Iterable[SourceLine | None]) -> InlineChain:
    return tuple(dict.fromkeys(filter(None, lines)))
