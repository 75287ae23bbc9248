"""Try the user's statement a few times, to see whether it is safe and meaningful to time."""

import builtins
import contextlib
import mmap
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter_ns
from typing import Any

from cuda_overhead.worker import apis, loading
from cuda_overhead.worker.errors import NOT_READY, CudaError
from cuda_overhead.worker.timing import Runner

MOST_CALLS, PATIENCE_NS = 256, 50_000_000
"""Calls are made in rounds that double, until either is reached."""
GROWING_BYTES = 2**20
"""The rounds go on all the same while memory grows by this much in each."""
MOST_KEPT_BYTES = 64 * 2**20
"""Memory that grows by this much in each of two rounds is no cache that is being filled."""


def attempt(series: Runner) -> dict[str, Any]:
    """Return what one call takes, with and without the GPU's work, and what it keeps or imports."""
    opened = _note_opened_files()
    with (
        _refusing_failures() as armed,
        _noting_imports() as imported,
        series.prepared() as instance,
    ):
        armed.append(True)
        series.timed(instance)  # the first call may load or compile something
        calls, spent_ns, grown = 1, 0, [0]
        while True:
            instance.quiesce()
            before_bytes, start_ns = _data_bytes(), perf_counter_ns()
            issued_ns = series.run(instance, calls)
            instance.quiesce()
            done_ns = perf_counter_ns() - start_ns
            grown.append(_data_bytes() - before_bytes)
            spent_ns += done_ns
            is_leaking = min(grown[-2:]) >= MOST_KEPT_BYTES
            is_over = calls >= MOST_CALLS or spent_ns > PATIENCE_NS
            if is_leaking or (is_over and grown[-1] < GROWING_BYTES):
                break
            calls *= 1 if grown[-1] >= MOST_KEPT_BYTES else 2
    return {
        "issued_ns": issued_ns / calls,
        "done_ns": done_ns / calls,
        "kept_bytes": grown[-1] // calls if is_leaking else 0,
        "uses_core": any(name.startswith("cuda.core") for name in imported),
        "inputs": _checksum_of_inputs(opened),
    }


def _note_opened_files() -> set[str]:
    """Return a set that gains each file that Python opens from now on. A trial is never timed."""
    opened = set[str]()

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            opened.add(os.path.abspath(os.fsdecode(arguments[0])))  # noqa: PTH100

    sys.addaudithook(note)
    return opened


def _checksum_of_inputs(opened: set[str]) -> int:
    """Return a number that changes with any module or data file that the code may have read."""
    modules = (getattr(each, "__dict__", {}).get("__file__") for each in list(sys.modules.values()))
    ours = ("/proc/", "/sys/", loading.spec.benchmarks, loading.spec.build or "/proc/")
    names = {name for name in (*opened, *modules) if isinstance(name, str)}
    files = (Path(name) for name in sorted(names) if not name.startswith(ours))
    read = (file for file in files if file.is_file() and file.suffix != ".pyc")
    return zlib.crc32(repr([(f, f.stat().st_size, f.stat().st_mtime_ns) for f in read]).encode())


def _data_bytes() -> int:
    """Return the size of this process's writable memory, touched or not."""
    return int(Path("/proc/self/statm").read_text().split()[5]) * mmap.PAGESIZE


@contextlib.contextmanager
def _refusing_failures() -> Iterator[list[bool]]:
    """Once the list has an item, end in an error if a function of the bindings returns a failure.

    The functions are replaced in their modules, so that any code which imports them gets these.
    The error comes afterwards, since the code that called might catch it.
    """
    armed, failures = list[bool](), list[CudaError]()

    def checked(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            result = function(*arguments, **keywords)
            if armed and not failures and isinstance(result, tuple) and result[0]:
                status = getattr(result[0], "name", str(result[0]))
                failures.extend([] if status in NOT_READY else [CudaError(name, status)])
            return result

        return call

    for module in (apis.driver, apis.runtime, apis.nvrtc):
        for name, member in list(vars(module).items()):
            if (
                name.startswith(("cu", "nvrtc"))
                and callable(member)
                and not isinstance(member, type)
            ):
                setattr(module, name, checked(name, member))
    try:
        yield armed
    finally:
        armed.clear()
        if failures:
            raise failures[0]


@contextlib.contextmanager
def _noting_imports() -> Iterator[set[str]]:
    """Yield what the code imports, also if the worker has already loaded it."""
    imported, usual = set[str](), builtins.__import__

    def noting(
        name: str, scope: Any = None, local: Any = None, names: Any = (), level: int = 0
    ) -> Any:
        imported.update(f"{name}.{each}" for each in names or [""])
        return usual(name, scope, local, names, level)

    builtins.__import__ = noting  # type: ignore[assignment]
    try:
        yield imported
    finally:
        builtins.__import__ = usual
