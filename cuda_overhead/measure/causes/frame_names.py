"""Give sampled frames their functions' names and their owners."""

import contextlib
import functools
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cuda_overhead.measure.causes.code_owners import CodeOwners
from cuda_overhead.model.causes.stacks import (
    OWN_CODE,
    NamedStack,
    RawFrame,
    RawStack,
    StackFrame,
    Stacks,
    Weight,
)
from cuda_overhead.system import CannotMeasure, processes
from cuda_overhead.worker.suite.snippet import SET_UP_FILE, STATEMENT_FILE

_TYPED = ("<string>", "<stdin>")
"""The user's if a program starts there, as with `python -c`. Otherwise a library generated it."""
_FUNCTION = re.compile(r"(?m)^([0-9a-f]+) [TtWwi] (\S+)$")


class FrameNames:
    """It reads each binary's symbols once for all the stacks that it is made with."""

    def __init__(self, owners: CodeOwners, sampled: Iterable[Stacks[RawStack]]) -> None:
        self._owners = owners
        self._of_file = functools.cache(self._describe_file)
        self._of_frame = functools.cache(self._describe_frame)
        starts = defaultdict(set)
        for stacks in sampled:
            for frame in set[RawFrame]().union(*stacks.counted, *stacks.meanwhile):
                if not frame.function:
                    starts[frame.path].add(frame.position)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            binaries = (owners.users_folder / path for path in starts)
            found = pool.map(_function_names, binaries, starts.values())
            self._functions = dict(zip(starts, found, strict=True))

    def named(self, stacks: Stacks[RawStack]) -> Stacks[NamedStack]:
        counted, meanwhile = map(self._weights, (stacks.counted, stacks.meanwhile))
        return Stacks(stacks.tick_s, counted, meanwhile, stacks.wall_ticks)

    def _weights(self, raw: Mapping[RawStack, Weight]) -> dict[NamedStack, Weight]:
        found: dict[NamedStack, Weight] = defaultdict(Weight)
        for stack, weight in raw.items():
            program = next((frame.path for frame in stack if frame.function), None)
            typed = program if program in _TYPED else None
            named = tuple(self._of_frame(frame, frame.path == typed) for frame in stack)
            found[named] = found[named].plus(weight)
        return dict(found)

    def _describe_frame(self, frame: RawFrame, is_typed: bool) -> StackFrame:
        file, path, owner = self._of_file(frame.path, bool(frame.function))
        if not frame.function:
            function = self._functions[frame.path].get(frame.position, "")
            return StackFrame(function, file, path, owner, address=frame.position)
        line = max(1, frame.position)  # a module's first instruction is on line 0
        return StackFrame(
            frame.function, file, path, OWN_CODE if is_typed else owner, line, frame.column
        )

    def _describe_file(self, given: str, is_python: bool) -> tuple[str, str, str | None]:
        if given.startswith("<") or given == "?":
            return given, given, OWN_CODE if given in (SET_UP_FILE, STATEMENT_FILE) else None
        path = os.path.normpath(self._owners.users_folder / given)
        file, owner = self._owners.of(Path(path), is_python=is_python)
        return file, path, owner


def _function_names(binary: Path, starts: Collection[int]) -> dict[int, str]:
    """Return the names of the functions that start exactly there.

    In a stripped file, the nearest symbol before an address is some other function's.
    """
    wanted, found = {f"{start:016x}" for start in starts}, dict[int, str]()
    for table in (["--dynamic"], []) if binary.is_file() else ():
        with contextlib.suppress(CannotMeasure):  # a stripped file has no second table
            command = ["nm", "--defined-only", "--no-sort", *table, str(binary)]
            for address, name in _FUNCTION.findall(processes.output(command, "nm fails")):
                if address in wanted:
                    start, plain = int(address, 16), name.partition("@")[0]
                    found[start] = min(plain, found.get(start, plain), key=_how_private)
        if len(found) == len(wanted):
            break
    if not any(name.startswith("_Z") for name in found.values()):
        return found
    said = processes.output(["c++filt", "-p"], "c++filt fails", stdin="\n".join(found.values()))
    return dict(zip(found, said.splitlines(), strict=True))


def _how_private(alias: str) -> tuple[bool, int]:
    return alias.startswith("_"), len(alias)
