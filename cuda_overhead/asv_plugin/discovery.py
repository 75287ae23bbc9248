"""The suite, as operations and as asv lists it. Discovery is static: it builds nothing."""

import io
import json
import traceback
from pathlib import Path

from asv_runner.discovery import list_benchmarks

from cuda_overhead.model.catalogue import Suite, all_series
from cuda_overhead.model.series import REFERENCE, UNITS
from cuda_overhead.system import CannotMeasure, Json
from cuda_overhead.worker import discovery


def discover(folder: Path) -> tuple[Suite, dict[str, Json]]:
    """The operations, and asv's entry for each series."""
    if not (folder / "__init__.py").is_file():
        raise CannotMeasure(f'{folder} has no __init__.py. Check "benchmark_dir" in asv.conf.json.')
    try:
        operations = discovery.discover(folder)
        list_benchmarks(str(folder), listing := io.StringIO())
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if frame.filename.startswith(str(folder))]
        place = f"{ours[-1].filename}, line {ours[-1].lineno}" if ours else folder
        raise CannotMeasure(f"The suite does not import ({place}): {error!r}") from None
    entries = {entry["name"]: entry for entry in json.loads(listing.getvalue())}
    by_name = {series.name(): series for series in all_series(operations)}
    for name, timed in list(entries.items()):
        if name not in by_name or timed["params"]:
            raise CannotMeasure(
                f"{name} cannot be sampled. A benchmark is a time_<layer> method of an Operation "
                "subclass, with no params: see docs/adding.md."
            )
        if by_name[name].layer != "c":
            shared = {key: timed[key] for key in ("code", "params", "param_names", "version")}
            count = {"name": by_name[name].name("track"), "type": "track", "unit": UNITS["track"]}
            entries[count["name"]] = shared | count
    _check(operations)
    return operations, entries


def _check(operations: Suite) -> None:
    for name, kind in operations.items():
        if not all(map(str.isidentifier, name.split("."))):
            raise CannotMeasure(f"{name!r} cannot name an operation. Rename its file.")
        if not all(type(n) is int and n > 0 for n in (kind.version, kind.calls, kind.batches)):
            raise CannotMeasure(f"{name}: version, calls and batches must be integers above 0.")
    if REFERENCE not in operations:
        raise CannotMeasure(f"The suite has no {REFERENCE}. Restore benchmarks/reference.py.")
