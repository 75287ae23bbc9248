"""Find how much of a change the counted series run, from the code that each executed."""

import filecmp
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from cuda_overhead.analysis.causes import symbols
from cuda_overhead.analysis.causes.source_diff import SourceDiff
from cuda_overhead.analysis.compare import reach
from cuda_overhead.model.causes.source_files import SourceLine
from cuda_overhead.model.compare.reach import Reach
from cuda_overhead.model.work.work import Work
from cuda_overhead.subject.base import Build
from cuda_overhead.subject.line_tables import LineTables


def find(builds: Sequence[Build], work: Sequence[Mapping[str, Work]]) -> Reach | None:
    """Return which series run the changed code, or None if no function has changed.

    `work` has each side's work, by the series' names.
    """
    base, head = builds
    if not (base.folder and head.folder):
        return None
    tables = LineTables(base), LineTables(head)
    diff = SourceDiff(tables[0].files, tables[1].files)
    changed = (name for name in changed_files(base.folder, head.folder) if name.endswith(".so"))
    modules = {name for name in changed if symbols.is_within(name, head.under_test)}
    named = (symbols.module(f"/{name}", ["/"]) or name for name in modules)
    has_lines = all(any(each.has_table_of(name) for each in tables) for name in named)
    if has_lines and all(each.has_tables for each in tables):
        runners = (_runners(*side, modules) for side in zip(tables, work, strict=True))
        found = reach.by_line(diff, *runners)
    else:
        files = (
            f for change in diff.changed_functions() for f in (change.old_file, change.new_file)
        )
        python = {file.name for file in files if file and file.name.endswith(".py")}
        files_run = {name: {*work[0][name].files, *own.files} for name, own in work[1].items()}
        found = reach.by_file(modules | python, files_run)
    return found if found.running or found.uncovered else None


def changed_files(base: Path, head: Path) -> list[str]:
    """Return the files of two builds' packages that differ, apart from those that never run."""
    names = {
        path.relative_to(root).as_posix()
        for root in (base, head)
        for path in root.rglob("[!.]*")
        if path.suffix not in (".pyc", ".pyi") and not path.is_dir()
    }

    def differs(name: str) -> bool:
        old, new = base / name, head / name
        is_in_both = old.is_file() and new.is_file()
        return not (is_in_both and (old.samefile(new) or filecmp.cmp(old, new, shallow=False)))

    return sorted(name for name in names if ".dist-info/" not in name and differs(name))


def _runners(tables: LineTables, work: Mapping[str, Work], modules: set[str]) -> reach.Runners:
    """Return the series that run each line. Of compiled modules, only the changed are looked up."""
    found: dict[SourceLine, set[str]] = defaultdict(set)
    for name, own in work.items():
        for file, lines in own.python_lines.items():
            for line in lines:
                found[SourceLine(file, line)].add(name)
    for binary in modules:
        executed = {
            name: own.addresses[binary] for name, own in work.items() if binary in own.addresses
        }
        module = symbols.module(f"/{binary}", ["/"]) or ""
        chains = tables.chains(module, set[int]().union(*executed.values()))
        for name, addresses in executed.items():
            for place in {place for address in addresses for place in chains.get(address, ())}:
                found[place].add(name)
    return found
