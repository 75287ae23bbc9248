"""Which edits can affect only a process that runs the edited function."""

import pytest

from cuda_overhead.analysis import confinement
from cuda_overhead.analysis.source_diff import SourceDiff
from cuda_overhead.model.source import SourceFile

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
END = "    return event.handle\n"


def changed(tmp_path, old, new, name="a.py"):
    assert old in BASE
    sides = []
    for folder, text in (("old", BASE), ("new", BASE.replace(old, new))):
        (path := tmp_path / f"{folder}-{name}").write_text(text)
        sides.append({name: SourceFile(name, name, path)})
    found = confinement.changed_bodies(SourceDiff(*sides))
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
