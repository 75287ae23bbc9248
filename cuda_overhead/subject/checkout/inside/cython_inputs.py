"""The files that Cython may read for one module.

Cython's own scan misses some, as in `from package cimport module`, so its cache and its timestamps
can keep a stale module. This errs the other way: it takes every file that a name could stand for.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

_CIMPORT = re.compile(r"^.*cimport(?:\s*\([^)]*\)|.*)", re.MULTILINE)
_INCLUDE = re.compile(r"""^\s*include\s*["']([^"'\n]+)""", re.MULTILINE)


class SearchPath:
    def __init__(self, roots: Iterable[Path]) -> None:
        self._files: dict[str, set[Path]] = defaultdict(set)
        self._declarations: dict[str, set[Path]] = defaultdict(set)
        for root in roots:
            for folder, _, names in os.walk(root, followlinks=True):
                for path in (Path(folder, name) for name in names):
                    self._files[path.name].add(path)
                    if path.suffix == ".pxd":
                        self._declarations[_module_of(path)].add(path)

    def inputs(self, source: Path) -> set[Path]:
        found, waiting = set(), {source}
        while waiting:
            found.add(path := waiting.pop())
            waiting |= set(self._named_in(path)) - found
        return found

    def _named_in(self, path: Path) -> Iterator[Path]:
        text = re.sub(r"#.*", "", path.read_text("utf-8-sig", "replace")).replace("\\\n", " ")
        words = re.findall(r"\w+", " ".join(_CIMPORT.findall(text)))
        for word in {*words, _module_of(path), path.parent.name}:
            yield from self._declarations[word]
        for included in _INCLUDE.findall(text):
            yield from self._files[Path(included).name]


def _module_of(path: Path) -> str:
    stem = path.name.partition(".")[0]
    return path.parent.name if stem == "__init__" else stem
