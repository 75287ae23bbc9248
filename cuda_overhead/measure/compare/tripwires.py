"""Find the series that a change cannot reach, by running the head with its changed code trapped.

A series is unreached if no changed function runs in its process, from the imports to its teardown,
and if a long loop of its calls runs no code of a file that may have changed throughout. Its work is
then the base's, so it needs neither a count nor a time. worker/compare/tripwires.py sets the traps.
"""

import json
import os
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from cuda_overhead.analysis.causes import symbols
from cuda_overhead.analysis.causes.source_diff import ChangedFunction, SourceDiff
from cuda_overhead.analysis.compare import confinement
from cuda_overhead.measure import sessions
from cuda_overhead.measure.compare import reached_code
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.worker import WorkerCommand, WorkerDied
from cuda_overhead.model.causes.source_files import SourceLine
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.subject.base import Build
from cuda_overhead.subject.line_tables import LineTables
from cuda_overhead.system import CannotMeasure, Json

_MOST_GROWTH_BYTES = 64 * 1024
"""Defining that much more code can show in the time of an import."""
_MOST_WORKERS = 8


def unreached(
    base: Build, head: WorkerCommand, suite: Suite, wanted: list[Series], timeout_s: float
) -> set[Series] | None:
    """Return the series that are out of the change's reach, or None if it can reach anything."""
    if not wanted or (traps := _traps(base, head.build)) is None:
        return None
    count = min(len(os.sched_getaffinity(0)), _MOST_WORKERS, len(wanted))
    with tempfile.NamedTemporaryFile("w") as file, ThreadPoolExecutor(count) as pool:
        json.dump(traps, file)
        file.flush()
        command = head.on_null_driver()
        command = replace(command, spec=replace(command.spec, tripwires=file.name))

        def survivors(part: list[Series]) -> list[Series] | None:
            among = [sessions.described(series, suite) for series in part]
            try:
                with sessions.opened(command, Samples(command), suite, timeout_s) as session:
                    reply = session.worker.ask(
                        "unreached", timeout_s * (len(part) + 1), among=among, limit_s=timeout_s
                    )
            except (CannotMeasure, WorkerDied):  # the imports have run a changed function
                return None
            return [series for series, is_out in zip(part, reply["each"], strict=True) if is_out]

        parts = list(pool.map(survivors, (wanted[n::count] for n in range(count))))
    return None if None in parts else {series for part in parts for series in part or ()}


def _traps(base: Build, head: Build) -> Json | None:
    """Return where the traps go, or None if the change can reach anything."""
    tables = LineTables(base), LineTables(head)
    if not (base.folder and head.folder and all(each.has_tables for each in tables)):
        return None
    diff = SourceDiff(tables[0].files, tables[1].files)
    if (functions := confinement.changed_bodies(diff)) is None:
        return None
    sources = {new.name for _, new in diff.changed_files() if new}
    lines = _lines_by_file(functions)
    throughout = confinement.files_changed_throughout(diff, functions)
    if not tables[0].has_the_build_scripts_of(tables[1]):
        throughout = sources
    python, modules, whole_files, trapped = {}, {}, list[str](), set[SourceLine]()
    growth_bytes = 0
    for name in reached_code.changed_files(base.folder, head.folder):
        old, new = base.folder / name, head.folder / name
        if not (old.is_file() and new.is_file()):
            return None
        growth_bytes += new.stat().st_size - old.stat().st_size
        if module := symbols.module(f"/{name}", ["/"]):
            if sources.isdisjoint(made_from := tables[1].sources_of(module)):
                return None  # other flags, headers or tools have changed it
            found = _instructions(tables[1], module, lines)
            modules[str(new)] = list(found)
            trapped.update(*found.values())
            whole_files += [str(new)] if made_from & throughout else []
        elif name not in sources:
            return None
        elif name.endswith(".py") and not confinement.is_version_file(name):
            python[str(new)] = sorted(lines[name])
            whole_files += [str(new)] if name in throughout else []
    # The compiler can fold a function into its callers, and leave no instruction of its own.
    edited = (
        f for f in functions if f.whole.old and f.new_file and f.new_file.path.suffix != ".py"
    )
    has_traps = all(not trapped.isdisjoint(_lines_of(function)) for function in edited)
    is_watched = has_traps and growth_bytes <= _MOST_GROWTH_BYTES
    plan = {"modules": modules, "python": python, "whole_files": whole_files}
    return plan if is_watched else None


def _lines_of(function: ChangedFunction) -> set[SourceLine]:
    assert function.new_file
    numbers = (number for statement in function.whole.new for number in statement.lines)
    return {SourceLine(function.new_file.name, number) for number in numbers}


def _lines_by_file(functions: list[ChangedFunction]) -> dict[str, set[int]]:
    found = defaultdict(set)
    for file, number in (line for function in functions for line in _lines_of(function)):
        found[file].add(number)
    return found


def _instructions(
    tables: LineTables, module: str, lines: dict[str, set[int]]
) -> dict[int, list[SourceLine]]:
    """Return the addresses at which the changed functions run, each with its changed lines.

    A module's start-up code has such lines too, where it defines a function and makes its
    constants. It runs a function only where that was inlined into a line of another kind.
    """
    found, start_up = {}, tables.start_up_code(module)
    for address, chain in tables.chains(module, tables.line_starts(module)).items():
        changed = [place for place in chain if place.line in lines.get(place.file, ())]
        only_defines = len(changed) == len(chain) and any(address in code for code in start_up)
        if changed and not only_defines:
            found[address] = changed
    return found
