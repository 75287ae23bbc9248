"""Which edits can affect only a process that runs the edited function."""

import pytest

from cuda_overhead.analysis.causes import outline
from cuda_overhead.analysis.causes.source_diff import SourceDiff
from cuda_overhead.analysis.compare import confinement
from cuda_overhead.model.causes.source_files import SourceFile

BASE = """\
import os

LIMIT = 3


class Event:
    @property
    def done(self):
        return query(self)


def query(event, flags=0):
    return event.handle
"""
FOLDED = "cdef inline int size():\n    return 4\n"
SPLITS = 'text.split( "a b" )', 'text.split("a b")', 'text.split("ab")'
END = "    return event.handle\n"


def diff_of(tmp_path, old, new, name="a.py"):
    assert old in BASE
    sides = []
    for folder, text in (("old", BASE), ("new", BASE.replace(old, new))):
        (path := tmp_path / f"{folder}-{name}").write_text(text)
        sides.append({name: SourceFile(name, name, path)})
    return SourceDiff(*sides)


def changed(*arguments):
    found = confinement.changed_bodies(diff_of(*arguments))
    return found and [function.name for function in found]


@pytest.mark.parametrize(
    ("old", "new", "functions"),
    [
        ("event.handle", "event.handle or 0", ["query"]),
        ("return query(self)", "return not query(self)", ["Event.done"]),
        (END, f"{END}\n\ndef unused(limit=3):\n    pass\n", ["unused"]),
        ("LIMIT = 3", "# A remark.\nLIMIT = 3", []),
    ],
)
def test_an_edit_of_a_body_is_confined_to_it(tmp_path, old, new, functions):
    assert changed(tmp_path, old, new) == functions


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 3", "LIMIT = 3000"),
        ("import os", "import os, numpy"),
        ("flags=0", "flags=1"),
        ("@property", "@traced\n    @property"),
        ("class Event:", "class Event(Base):"),
        ("    @property", "    def __del__(self):\n        pass\n\n    @property"),
        (END, f"{END}\n\n@atexit.register\ndef tidy():\n    pass\n"),
        (END, f"{END}\n\ndef unused(table=make()):\n    pass\n"),
        (f"def query(event, flags=0):\n{END}", ""),
    ],
)
def test_an_edit_of_code_that_runs_at_import_can_reach_anything(tmp_path, old, new):
    assert changed(tmp_path, old, new) is None


def test_any_edit_of_a_file_of_declarations_can_reach_anything(tmp_path):
    assert changed(tmp_path, "event.handle", "event.handle or 0", "a.pxd") is None


def test_blanks_inside_a_string_are_code(tmp_path):
    sides = [outline.of("a.py", f"def f(text):\n    return {call}") for call in SPLITS]
    assert sides[0] == sides[1] != sides[2]


@pytest.mark.parametrize(
    ("old", "new", "is_throughout"),
    [
        ("event.handle", "event.handle or 0", False),
        ("    @property", "    def unused(self):\n        pass\n\n    @property", False),
        ("import os", "# A remark.\nimport os", False),
        (END, END + FOLDED, True),
        ("import os", "# cython: boundscheck=True\nimport os", True),
        (BASE, f"def query(event, flags=0):\n{END}" + BASE.partition("def query")[0], True),
    ],
)
def test_some_edits_can_change_the_other_functions_of_a_file(tmp_path, old, new, is_throughout):
    diff = diff_of(tmp_path, old, new, "a.pyx")
    found = confinement.files_changed_throughout(diff, confinement.changed_bodies(diff))
    assert found == ({"a.pyx"} if is_throughout else set())
