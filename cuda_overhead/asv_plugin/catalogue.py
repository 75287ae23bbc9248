"""The suite, as asv lists it and as operations. Discovery is static: it builds nothing."""

import io
import json
import re
import traceback
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asv_runner.discovery import list_benchmarks

from cuda_overhead.errors import CannotMeasure
from cuda_overhead.sampling.auditing import all_series
from cuda_overhead.sampling.tally import Selection, Suite
from cuda_overhead.series import Series, series_name
from cuda_overhead.worker import suite


@dataclass(frozen=True)
class Catalogue:
    operations: Suite
    benchmarks: dict[str, dict[str, Any]]
    """asv's entries, by series name."""

    @property
    def versions(self) -> dict[str, int]:
        return {name: operation.version for name, operation in self.operations.items()}

    def named(self, names: Iterable[str]) -> Selection:
        found: dict[str, list[Series]] = {"time": [], "track": []}
        for operation, _, method in (name.rpartition(".") for name in names):
            kind, _, layer = method.partition("_")
            found[kind].append((operation, layer))
        return Selection(self.operations, found["time"], found["track"])

    def select(self, patterns: Sequence[str] | None) -> Selection:
        check_patterns(patterns)
        names = [
            n for n in self.benchmarks if not patterns or any(re.search(p, n) for p in patterns)
        ]
        if not names:
            raise CannotMeasure(
                f"No benchmarks selected: no series matches {' or '.join(patterns or [])}. "
                "Names look like event.Query.time_bindings."
            )
        return self.named(names)

    def select_times(self, patterns: Sequence[str] | None) -> Selection:
        """For a command with no choice of kind: a count's name selects its series too."""
        found = self.select(patterns)
        return Selection(self.operations, list(dict.fromkeys(found.timed + found.counted)))

    def only(self, pattern: str) -> Selection:
        """One series. A pattern that fits both its time and its count means the time."""
        found = self.named([pattern]) if pattern in self.benchmarks else self.select([pattern])
        if len(matches := found.timed or found.counted) > 1:
            names = ", ".join(map(series_name, matches[:5]))
            raise CannotMeasure(
                f"{pattern!r} matches {len(matches)} series. Name one, such as {names}."
            )
        return Selection(self.operations, found.timed) if found.timed else found


def check_patterns(patterns: Sequence[str] | None) -> None:
    for pattern in patterns or ():
        try:
            re.compile(pattern)
        except re.error as error:
            raise CannotMeasure(f"{pattern!r} is not a regular expression: {error}.") from None


def discover(folder: Path) -> Catalogue:
    if not (folder / "__init__.py").is_file():
        raise CannotMeasure(f'{folder} has no __init__.py. Check "benchmark_dir" in asv.conf.json.')
    listing = io.StringIO()
    try:
        operations = suite.discover(folder)
        list_benchmarks(str(folder), listing)
    except Exception as error:
        frames = [
            f
            for f in traceback.extract_tb(error.__traceback__)
            if f.filename.startswith(str(folder))
        ]
        place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else folder
        raise CannotMeasure(f"The suite does not import ({place}): {error!r}") from None
    benchmarks = {entry["name"]: entry for entry in json.loads(listing.getvalue())}
    ours = {series_name(series): series for series in all_series(operations)}
    for name, entry in benchmarks.items():
        if name not in ours or entry["params"]:
            raise CannotMeasure(
                f"{name} cannot be sampled. A benchmark is a time_<layer> method of an Operation "
                "subclass, with no params: see docs/adding.md."
            )
    for name, kind in operations.items():
        if not all(map(str.isidentifier, name.split("."))):
            raise CannotMeasure(f"{name!r} cannot name an operation. Rename its file.")
        if not all(type(n) is int and n > 0 for n in (kind.version, kind.calls, kind.batches)):
            raise CannotMeasure(
                f"{name}: version, calls and batches must be whole numbers above 0."
            )
    if suite.REFERENCE not in operations:
        raise CannotMeasure(f"The suite has no {suite.REFERENCE}. Restore benchmarks/reference.py.")
    counts = [
        _count_entry(ours[name], entry)
        for name, entry in benchmarks.items()
        if ours[name][1] != "c"
    ]
    return Catalogue(operations, benchmarks | {entry["name"]: entry for entry in counts})


def _count_entry(series: Series, timed: dict[str, Any]) -> dict[str, Any]:
    shared = {key: timed[key] for key in ("code", "params", "param_names", "version")}
    return shared | {"name": series_name(series, "track"), "type": "track", "unit": "instructions"}
