"""The work of each series, kept by the wheels that it runs, so that a build is counted once."""

import contextlib
import functools
import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from pydantic import TypeAdapter

import cbaseline
import cuda_overhead
from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.work.opened_files import OpenedFiles
from cuda_overhead.measure.work.inputs import InputReader, Inputs, checksum
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.model.work.work import Work
from cuda_overhead.system.files import digest, write_atomically


class Counting(NamedTuple):
    """One way to count one series."""

    series: Series
    layout: int
    calls: int | None
    """None where the series' own long loop decides."""


T = TypeVar("T")


@dataclass(frozen=True)
class _Entry(Generic[T]):
    work: T
    inputs: list[str]
    """The names of the files that list its inputs. Many entries share each."""


_INPUTS = TypeAdapter(Inputs)
_METHOD = (
    (cuda_overhead, "worker/**/*.py"),
    (cuda_overhead, "measure/work/*.py"),
    (cuda_overhead, "analysis/work/callgrind.py"),
    (cuda_overhead, "analysis/causes/waste/kinds.py"),
    (cuda_overhead, "analysis/causes/waste/places.py"),
    (cuda_overhead, "measure/causes/surveyor.py"),
    (cbaseline, "counter/*.c"),
    (cbaseline, "gil/*.c"),
    (cbaseline, "null/*.*"),
    (cbaseline, "entry_points.py"),
)
"""The code that decides what is counted."""


class CountCache:
    """The stored counts of one build.

    Counts of installed packages are not stored, because those packages can change.
    """

    def __init__(
        self, command: WorkerCommand, suite: Suite, valgrind: str, kind: type[Work] = Work
    ) -> None:
        """Each `kind` of work is kept apart from the others."""
        self._entries: TypeAdapter[_Entry[Work]] = TypeAdapter(_Entry[kind])  # type: ignore[valid-type]
        self._command, self._suite = command, suite
        spec, python = command.spec, command.interpreter
        self._build = spec.build and Path(spec.build).resolve()
        self._benchmarks = Path(spec.benchmarks).resolve()
        self._surroundings = (
            (_method(), valgrind, kind.__name__),
            (python.executable.resolve(), python.full_version, python.installed, python.variables),
            [Path(path).name for path in spec.fallbacks],
            Path(spec.twins).parent.name,
        )
        self._checksum = functools.cache(lambda name: checksum(Path(self._build or "", name)))
        self._name, self._folder = functools.cache(self._name_of), functools.cache(self._folder_for)
        self._source = functools.cache(functools.partial(_family_source, self._benchmarks))
        self._inputs = InputReader(command)
        self._are_unchanged = functools.cache(self._check_inputs)

    def place(self, counting: Counting) -> Path | None:
        """Return the count's file. It serves all builds with the wheels that the series runs."""
        if not self._command.build.wheels:
            return None
        folder = self._folder(wheels.spared_by(counting.series, self._suite))
        series = counting.series
        code = self._source(series.family), self._suite[series.operation].made_from
        return folder / f"{digest((counting, code))}.json"

    def get(self, counting: Counting) -> Work | None:
        """Return its work, unless a file that it runs or reads has changed, or a variable has."""
        with contextlib.suppress(OSError, ValueError):
            if place := self.place(counting):
                entry = self._entries.validate_json(place.read_bytes())
                here = {name: self._checksum(name) for name in entry.work.files}
                if here == entry.work.files and all(map(self._are_unchanged, entry.inputs)):
                    return entry.work
        return None

    def put(self, counting: Counting, work: Work, inputs: list[str]) -> None:
        """`inputs` are names that `keep_inputs` has returned."""
        if place := self.place(counting):
            text = self._entries.dump_json(_Entry(work, inputs), exclude_defaults=True)
            write_atomically(place, text, durable=False)

    def keep_inputs(self, opened: OpenedFiles, variables: Iterable[str] = ()) -> str:
        """Store the present state of these files and variables, and return a name for it."""
        inputs = self._inputs.of_files(opened) | self._inputs.of_variables(variables)
        name = f"{digest(inputs)}.json"
        write_atomically(self._inputs_file(name), _INPUTS.dump_json(inputs), durable=False)
        return name

    def _check_inputs(self, name: str) -> bool:
        return self._inputs.are_unchanged(
            _INPUTS.validate_json(self._inputs_file(name).read_bytes())
        )

    def _inputs_file(self, name: str) -> Path:
        return self._command.cache / "work" / "inputs" / name

    def within_build(self, by_path: Mapping[str, T]) -> dict[str, T]:
        """Return the entries for the build's own files, by their paths within it."""
        named = ((self._name(path), value) for path, value in by_path.items())
        return {name: value for name, value in named if name and not name.startswith("/")}

    def checksums(self, paths: Iterable[str]) -> dict[str, int]:
        """Return them as `Work.files` has them. The suite's own files are in the key instead."""
        names = sorted(set(filter(None, map(self._name, paths))))
        return {name: self._checksum(name) for name in names}

    def _name_of(self, given: str) -> str | None:
        path = Path(given).resolve()
        if not (given.startswith("/") and path.is_file()) or path.is_relative_to(self._benchmarks):
            return None
        is_built = self._build and path.is_relative_to(self._build)
        return str(path.relative_to(self._build or "") if is_built else path)

    def _folder_for(self, spared: wheels.Spared) -> Path:
        own_wheels = wheels.key(self._command.build.wheels, spared)
        return self._command.cache / "work" / digest((self._surroundings, own_wheels))


@functools.cache
def _method() -> str:
    found = (Path(package.__path__[0]).glob(pattern) for package, pattern in _METHOD)
    return digest([checksum(file) for files in found for file in sorted(files)])


def _family_source(folder: Path, family: str) -> str:
    """Return a hash of the family's file and of every other of the suite that it may read.

    That is any data file, and any module whose name is a word in the text of one already taken.
    """
    files = [p for p in sorted(folder.rglob("*")) if p.is_file() and "__pycache__" not in p.parts]
    names = {"__init__", *family.split(".")}
    taken = {path: path.read_bytes() for path in files if path.suffix != ".py"}
    while new := [path for path in files if path.stem in names and path not in taken]:
        for path in new:
            taken[path] = path.read_bytes()
            names.update(re.findall(r"\w+", taken[path].decode(errors="replace")))
    return digest(sorted((str(p.relative_to(folder)), zlib.crc32(b)) for p, b in taken.items()))
