"""The suite, as operations and as asv lists it. Discovery is static: it builds nothing."""

import inspect
import itertools
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from asv_runner.discovery import _get_benchmark

from cuda_overhead.asv_plugin import stand_ins
from cuda_overhead.model.series import REFERENCE, UNITS
from cuda_overhead.model.suite.catalogue import is_counted
from cuda_overhead.model.suite.ordinary import Ordinary
from cuda_overhead.system import CannotMeasure, Json, digest, urls, warn
from cuda_overhead.worker.suite import discovery, parameters
from cuda_overhead.worker.suite.generated import Generated
from cuda_overhead.worker.suite.operation import Operation


@dataclass
class Discovered:
    operations: discovery.Operations = field(default_factory=dict)
    entries: dict[str, Json] = field(default_factory=dict)
    """asv's, by name. One holds all the combinations of its parameters."""

    @property
    def unrolled(self) -> dict[str, Json]:
        """An entry for each series."""
        return {
            name: entry | {"name": name, "params": [], "param_names": []}
            for entry in self.entries.values()
            for name in series_names(entry)
        }


def series_names(entry: Json) -> list[str]:
    chosen = itertools.product(*entry["params"])
    return [f"{entry['name']}({', '.join(each)})" if each else entry["name"] for each in chosen]


def selected(benchmarks: Any) -> list[str]:
    """The series that asv's own selection holds."""
    return [
        series_names(entry)[index]
        for name, entry in benchmarks.items()
        for index in benchmarks.benchmark_selection[name] or [0]
    ]


def discover(folder: Path) -> Discovered:
    if not (folder / "__init__.py").is_file():
        raise CannotMeasure(f'{folder} has no __init__.py. Check "benchmark_dir" in asv.conf.json.')
    try:
        package, found = discovery.import_package(folder), Discovered()
    except Exception as error:
        raise CannotMeasure(f"The suite does not import: {_explain(error, folder)}") from None
    for family in ["", *discovery.families(folder)]:
        try:
            part = _of_module(stand_ins.import_module(f"{package}.{family}".rstrip(".")))
        except (Exception, SystemExit) as error:
            file = folder / f"{family.replace('.', '/')}.py"
            part = Discovered()
            _add_broken(part, family or package, _explain(error, folder, file))
        found.operations |= part.operations
        found.entries |= part.entries
    if REFERENCE not in found.operations:
        raise CannotMeasure(f"The suite has no {REFERENCE}. Restore benchmarks/reference.py.")
    return found


def _of_module(module: ModuleType) -> Discovered:
    found = Discovered(discovery.in_module(module))
    for name, kind in found.operations.items():
        if not all(map(str.isidentifier, name.partition("(")[0].split("."))):
            raise ValueError(f"{name!r} cannot name an operation. Rename its file.")
        if not all(type(n) is int and n > 0 for n in (kind.version, kind.calls, kind.batches)):
            raise ValueError(f"{name}: version, calls and batches must be integers above 0.")
    for owner, benchmark in _benchmarks(module):
        plain = (str, int, float, list, dict)
        entry = {k: v for k, v in vars(benchmark).items() if isinstance(v, plain) and k[0] != "_"}
        if not (owner and issubclass(owner, Operation)):
            _add_ordinary(found, entry, benchmark)
        elif issubclass(owner, Generated):
            _add_generated(found, entry, owner)
        elif benchmark.name.rpartition(".")[2].startswith("time_"):
            _add_layer(found, entry, owner)
        else:
            why = "an Operation has only time_ methods. Move this one to a plain class."
            _add_broken(found, benchmark.name, f"{Path(module.__file__ or '').name}: {why}")
    return found


def _benchmarks(module: ModuleType) -> Iterator[tuple[type | None, Any]]:
    """What asv finds in it, each with its class."""
    for name, member in vars(module).items():
        owner, functions = None, [(name, member)] * inspect.isfunction(member)
        if inspect.isclass(member) and not inspect.isabstract(member):
            owner = member
            functions = inspect.getmembers(
                member, lambda x: inspect.isfunction(x) or inspect.ismethod(x)
            )
        for key, function in functions if not name.startswith("_") else ():
            if benchmark := _get_benchmark(key, module, owner, function):
                yield owner, benchmark


def _add_layer(found: Discovered, entry: Json, owner: type[Operation]) -> None:
    labels = list(map(parameters.labels, discovery.parameter_lists(owner)))
    found.entries[entry["name"]] = entry = entry | {"params": labels}
    operation, _, layer = entry["name"].rpartition(".time_")
    if is_counted(owner, layer):
        name = f"{operation}.track_{layer}"
        shared = {key: entry[key] for key in ("code", "params", "param_names", "version")}
        found.entries[name] = shared | {"name": name, "type": "track", "unit": UNITS["track"]}


def _add_generated(found: Discovered, entry: Json, template: type[Generated]) -> None:
    """Copy the template's entry for each name, since asv would take seconds to make them all."""
    for name, kind in found.operations.items():
        if issubclass(kind, template):
            _add_layer(found, entry | {"name": f"{name}.time_{template.layer}", "code": ""}, kind)


def _add_ordinary(found: Discovered, entry: Json, benchmark: Any) -> None:
    # asv's other version ignores layout and comments, so that reformatting keeps the history.
    stated = next(iter(benchmark.version_alts), benchmark.version)
    version = (
        int(stated) if stated.isdecimal() and len(stated) < 10 else int(digest(stated)[:7], 16)
    )
    entry = entry | {"params": list(map(parameters.labels, benchmark._params))}
    found.entries[entry["name"]] = entry | {"version": str(version)}
    combinations = list(itertools.product(*benchmark._params))
    is_time = hasattr(benchmark, "benchmark_timing")
    for index, name in enumerate(series_names(entry)):
        facts = {
            "identifier": f"{entry['name']}-{index}" if entry["params"] else entry["name"],
            "case": index if parameters.has_stand_in(combinations[index]) else None,
            "version": version,
            "unit": None if is_time else str(benchmark.unit),
            "rounds": max(benchmark.rounds, 1) if is_time else 1,
            "timeout": benchmark.timeout,
            "cache_key": benchmark.setup_cache_key,
            "cache_timeout": benchmark.setup_cache_timeout,
            "code": benchmark.code,
            "__doc__": benchmark.pretty_name or benchmark.func.__doc__,
        }
        found.operations[name] = type("Benchmark", (Ordinary,), facts)


def _add_broken(found: Discovered, name: str, why: str) -> None:
    warn(f"{name} cannot be loaded, and fails if it is selected: {why}")
    found.operations[name] = type("Broken", (Ordinary,), {"broken": why})
    blank = {"code": "", "params": [], "param_names": [], "type": "time", "unit": "seconds"}
    found.entries[name] = blank | {"name": name, "version": "1", "rounds": 1}


def _explain(error: BaseException, folder: Path, file: Path | None = None) -> str:
    """The place is relative to the workspace, because a record keeps it."""
    places = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    places += [(error.filename or "", error.lineno)] if isinstance(error, SyntaxError) else []
    ours = [(Path(path), line) for path, line in places if Path(path).is_relative_to(folder)]
    path, line = ours[-1] if ours else (file or folder, None)
    cause: object = error.msg if isinstance(error, SyntaxError) else error
    name = path.relative_to(folder.parent)
    place = f"{name}, line {line}" if line else name
    if isinstance(error, AttributeError) and "'NoneType' object" in str(error):
        cause = f"{error}. Outside a method, import an API from its package, not from the suite"
    return urls.hidden(f"{place}: {type(error).__name__}: {cause}")
