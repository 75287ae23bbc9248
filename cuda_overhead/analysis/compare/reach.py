"""Which series run the code that a change has touched, and which of that code none runs."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from cuda_overhead.analysis.causes.outline import SourceStatement
from cuda_overhead.analysis.causes.source_diff import ChangedFunction, Hunk, SourceDiff
from cuda_overhead.model.causes.source_files import SourceFile, SourceLine
from cuda_overhead.model.compare.reach import Reach, Uncovered

Runners = Mapping[SourceLine, Collection[str]]
"""For one side: the names of the series that execute each line."""


def by_line(diff: SourceDiff, base: Runners, head: Runners) -> Reach:
    running, uncovered = set[str](), []
    for function in diff.changed_functions():
        entering = _runners(function, function.whole, base, head)
        unrun = []
        for hunk in function.hunks:
            has_code = any(statement.has_code for statement in (*hunk.old, *hunk.new))
            runners = _runners(function, hunk, base, head) if has_code else entering
            running |= runners
            unrun += [] if runners else [hunk]
        if unrun:
            uncovered.append(_uncovered(diff, function, unrun, entered=bool(entering)))
    return Reach(sorted(running), sorted(uncovered, key=lambda u: (u.entered, u.file, u.lines)))


def by_file(changed: Collection[str], files_run: Mapping[str, Collection[str]]) -> Reach:
    """Return the series that run a changed file, and the changed files that none runs.

    `files_run` has the files whose code each series runs, on either side.
    """
    running = [name for name, files in files_run.items() if not set(files).isdisjoint(changed)]
    unrun = set(changed).difference(*files_run.values())
    return Reach(sorted(running), [Uncovered(file, None, [], False) for file in sorted(unrun)])


def _runners(function: ChangedFunction, hunk: Hunk, base: Runners, head: Runners) -> set[str]:
    sides = (function.old_file, hunk.old, base), (function.new_file, hunk.new, head)
    return {
        name
        for file, statements, runners in sides
        if file
        for statement in statements
        for line in statement.lines
        for name in runners.get(SourceLine(file.name, line), ())
    }


def _uncovered(
    diff: SourceDiff, function: ChangedFunction, hunks: Sequence[Hunk], *, entered: bool
) -> Uncovered:
    """Name the head's lines, or the base's if the change only takes lines away."""
    removed = not any(hunk.new for hunk in hunks)
    file: SourceFile | None = function.old_file if removed else function.new_file
    assert file
    lines = _ranges(hunk.old if removed else hunk.new for hunk in hunks)
    origin = diff.in_template(file, lines[0][0])
    template = f"{file.template.in_repo}:{origin}" if file.template and origin else None
    return Uncovered(file.in_repo, function.name, lines, entered, removed, template)


def _ranges(parts: Iterable[list[SourceStatement]]) -> list[tuple[int, int]]:
    return [(part[0].first, part[-1].last) for part in parts if part]
