"""Set the source of two builds against each other, function by function.

A function that only moved is unchanged, and so is one whose comments or docstring changed.
"""

import difflib
import functools
import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cuda_overhead.analysis.causes import moved_code, outline
from cuda_overhead.analysis.causes.outline import FunctionKey, SourceStatement
from cuda_overhead.model.causes.source_files import SourceFile, SourceLine

SourceFiles = Mapping[str, SourceFile]
_LEAST_LIKENESS = 0.6
"""For an edited statement to be the same one. It is what difflib calls a close match."""
_MOST_PAIRED = 100
"""Changed statements of one function. Beyond that it was rewritten, and its lines are new."""


class Hunk(NamedTuple):
    """Statements of the base, and those that stand in their place on the head."""

    old: list[SourceStatement]
    new: list[SourceStatement]


class ChangedFunction(NamedTuple):
    name: str
    old_file: SourceFile | None
    new_file: SourceFile | None
    whole: Hunk
    """All of its statements. A side that lacks the function has none."""
    hunks: list[Hunk]


class SourceDiff:
    def __init__(self, base: SourceFiles, head: SourceFiles) -> None:
        self.base, self.head = base, head
        moved = moved_code.new_places(base.keys(), head.keys(), posixpath.basename)
        self._partners = {name: name for name in base if name in head} | moved
        """Each file's name on the head."""
        self.outline = functools.cache(
            lambda file: outline.of(file.name, file.text) if file else {}
        )
        self._matched = functools.cache(self._match_function)

    def on_head(self, line: SourceLine) -> SourceLine | None:
        """Return where a line of the base is on the head, or None if it is gone."""
        if line.file not in self.base:
            return line  # the suite's own, which both sides share
        if not (file := self._partners.get(line.file)):
            return None
        if self.base[line.file].text == self.head[file].text:
            return SourceLine(file, line.line)
        number = self._counterpart(self.base[line.file], self.head[file], line.line)
        return SourceLine(file, number) if number else None

    def in_template(self, file: SourceFile, line: int) -> int | None:
        """Return the line of the file's template that this line was generated from."""
        return self._counterpart(file, file.template, line) if file.template else None

    def changed_functions(self) -> Iterator[ChangedFunction]:
        for old_file, new_file in self.changed_files():
            old, new = self.outline(old_file), self.outline(new_file)
            for key in (key for key in new | old if key != outline.OUTSIDE):
                whole = Hunk(old.get(key, []), new.get(key, []))
                if hunks := [hunk for is_same, hunk in _aligned(whole) if not is_same]:
                    yield ChangedFunction(key.name, old_file, new_file, whole, hunks)

    def changed_files(self) -> Iterator[tuple[SourceFile | None, SourceFile | None]]:
        for name, old in self.base.items():
            new = self.head.get(self._partners.get(name, ""))
            if not new or not (old.path.samefile(new.path) or old.text == new.text):
                yield old, new
        taken = set(self._partners.values())
        yield from ((None, new) for name, new in self.head.items() if name not in taken)

    def _counterpart(self, old: SourceFile, new: SourceFile, line: int) -> int | None:
        """Return the number that a line of the old file has in the new one, if it is still there.

        Only the function that holds the line is compared, since a file can have thousands.
        """
        holders = (
            key
            for key, statements in self.outline(old).items()
            if statements and statements[0].first <= line <= statements[-1].last
            if any(line in statement.lines for statement in statements)
        )
        return next(filter(None, (self._matched(old, new, key).get(line) for key in holders)), None)

    def _match_function(self, old: SourceFile, new: SourceFile, key: FunctionKey) -> dict[int, int]:
        """Return the new number of each of its old lines."""
        hunks = list(_aligned(Hunk(self.outline(old)[key], self.outline(new).get(key, []))))
        pairs = [pair for is_same, hunk in hunks if is_same for pair in zip(*hunk, strict=True)]
        pairs += _pair_up([hunk for is_same, hunk in hunks if not is_same])
        return {
            line: min(after.first + line - before.first, after.last)
            for before, after in pairs
            for line in before.lines
        }


def _pair_up(hunks: list[Hunk]) -> Iterator[tuple[SourceStatement, SourceStatement]]:
    """Yield the statements of one function that have moved or been edited, the most alike first."""
    olds, news = ([statement for hunk in hunks for statement in hunk[side]] for side in (0, 1))
    pairs = (
        (difflib.SequenceMatcher(None, old.code, new.code).ratio(), old, new)
        for old in olds[:_MOST_PAIRED]
        for new in news[:_MOST_PAIRED]
    )
    paired_old, paired_new = set[SourceStatement](), set[SourceStatement]()
    for likeness, old, new in sorted(pairs, key=lambda pair: -pair[0]):
        if likeness >= _LEAST_LIKENESS and old not in paired_old and new not in paired_new:
            paired_old.add(old)
            paired_new.add(new)
            yield old, new


def _aligned(whole: Hunk) -> Iterator[tuple[bool, Hunk]]:
    """Yield the parts of a function in order, each with whether it is the same on both sides."""
    old, new = ([statement.code for statement in side] for side in whole)
    if old == new:
        yield True, whole
        return
    for tag, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        yield tag == "equal", Hunk(whole.old[a:b], whole.new[c:d])
