"""From two versions of a source file to the lines that match, and to what no series runs."""

import textwrap

import pytest

from cuda_overhead.analysis.causes import outline
from cuda_overhead.analysis.causes.source_diff import SourceDiff
from cuda_overhead.analysis.compare import reach
from cuda_overhead.model.causes.source_files import SourceFile, SourceLine
from cuda_overhead.model.compare.reach import Uncovered
from cuda_overhead.render import terminal
from cuda_overhead.render.compare.reach import print_uncovered, reach_sentence

NAME = "cuda/core/_graph.pyx"
CYTHON = '''\
cimport cython

cdef inline int check(int status) except?-1 nogil:
    return status  # a remark

cdef class Graph:
    """Has def fake(): inside."""
    cdef int size

    @property
    def handle(self):
        """Its handle."""
        return make(self.size,
                    "#)")

    @handle.setter
    def handle(self, value):
        if value < 0:
            raise ValueError(value)
        else:
            self.size = value
'''
CPP = """\
#include "x.hpp"
namespace cuda_core {
/* int commented(void) { */
struct Box {
    int size = 0;
    ~Box() { release("}"); }
};

static Handle create(
    int flags) noexcept
{
    auto deleter = [](int *p) {
        free(p);
    };
    return Handle(deleter);
}
}
"""


def extents(name, text):
    found = outline.of(name, text)
    return [(key.name, own[0].first, own[-1].last) for key, own in found.items() if key.name]


def test_the_functions_of_cython_and_of_cpp_are_found():
    assert extents(NAME, CYTHON) == [
        ("check", 3, 4),
        ("Graph.handle", 10, 14),
        ("Graph.handle", 16, 21),
    ]
    assert extents("x.cpp", CPP) == [("~Box", 6, 6), ("create", 9, 16)]


@pytest.mark.parametrize(
    ("text", "functions"),
    [
        ("void run(\n  Hook after = {}\n) {\n  if (a) { b(); }\n}", [("run", 1, 5)]),
        ("struct A {\n  A(int n)\n    : B{n},\n      m(n) {}\n};", [("A", 2, 4)]),
        ('auto text = R"(\nvoid kernel() { }\n)";\nint &A::at() { return n; }', [("A::at", 4, 4)]),
    ],
)
def test_braces_in_a_cpp_signature_or_a_raw_string_open_no_function(text, functions):
    assert extents("x.cpp", text) == functions


@pytest.fixture
def diff(tmp_path):
    def file(side, name, text):
        (tmp_path / side).write_text(text)
        return {name: SourceFile(name, f"cuda_core/{name}", tmp_path / side)}

    def make(*edits, name=NAME):
        text = CYTHON
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        return SourceDiff(file("base", NAME, CYTHON), file("head", name, text))

    return make


CHECK = "".join(CYTHON.splitlines(keepends=True)[2:5])


@pytest.mark.parametrize(
    "edits",
    [
        ("a remark", "another"),
        ("Its handle.", "Its handle,\n        at length."),
        ("self.size,\n                    ", "self.size, "),
        (CHECK, "", "= value\n", f"= value\n\n{CHECK}"),
    ],
    ids=["comment", "docstring", "layout", "moved"],
)
def test_these_edits_change_no_function_and_every_line_is_found_again(diff, edits):
    found = diff(*edits)
    assert list(found.changed_functions()) == []
    for line, text in ((4, "return status"), (13, "return make("), (21, "self.size = value")):
        assert text in found.head[NAME].lines[found.on_head(SourceLine(NAME, line)).line - 1]


def test_an_edited_line_stands_for_the_old_one_and_a_deleted_line_for_none(diff):
    found = diff(
        "cimport cython\n", "", "= value", "= int(value)", "    return status", "    pass\n    #"
    )
    assert found.on_head(SourceLine(NAME, 21)) == (NAME, 21)
    assert diff(CHECK, "").on_head(SourceLine(NAME, 4)) is None


def test_a_file_that_moved_to_another_folder_is_the_same_file(diff):
    found = diff(name="cuda/core/graph/_graph.pyx")
    assert found.on_head(SourceLine(NAME, 4)) == ("cuda/core/graph/_graph.pyx", 4)
    assert list(found.changed_functions()) == []


def test_a_generated_line_is_found_in_its_template(tmp_path):
    (tmp_path / "a").write_text("def f():\n    return 1\n")
    (tmp_path / "a.in").write_text(
        "{{if 'f' in found}}\n\ndef f():\n{{if x}}\n    return 1\n{{endif}}\n"
    )
    file = SourceFile(
        "a.pyx", "a.pyx", tmp_path / "a", SourceFile("a.pyx.in", "", tmp_path / "a.in")
    )
    assert SourceDiff({}, {}).in_template(file, 2) == 5


SETTING = {SourceLine(NAME, line): ["a.Set.time_core"] for line in (17, 18, 21)}


def test_functions_that_are_never_entered_come_before_error_paths(diff):
    found = reach.by_line(
        diff("ValueError", "TypeError", "return status", "return -status"), SETTING, SETTING
    )
    assert found.running == []
    assert found.uncovered == [
        Uncovered(f"cuda_core/{NAME}", "check", [(4, 4)], entered=False),
        Uncovered(f"cuda_core/{NAME}", "Graph.handle", [(19, 19)], entered=True),
    ]


@pytest.mark.parametrize(
    "edits",
    [
        ("= value", "= abs(value)"),
        ("self, value)", "self, int value)"),
        ("if value < 0", "if True"),
    ],
    ids=["a line", "the signature", "a condition"],
)
def test_a_series_runs_a_change_in_a_line_that_it_executes(diff, edits):
    found = reach.by_line(diff(*edits), SETTING, SETTING)
    assert (found.running, found.uncovered) == (["a.Set.time_core"], [])


def test_a_removed_function_is_listed_with_the_bases_lines(diff):
    (found,) = reach.by_line(diff(CHECK, ""), {}, {}).uncovered
    assert (found.function, found.lines, found.removed) == ("check", [(3, 4)], True)


def test_without_line_tables_the_same_is_told_by_file():
    found = reach.by_file({"a.so", "b.so"}, {"x.Runs": ["a.so", "libc"], "x.Other": ["libc"]})
    assert (found.running, found.uncovered) == (["x.Runs"], [Uncovered("b.so", None, [], False)])


def test_what_is_printed(capsys):
    assert reach_sentence([], is_pass=True) == "No series runs this change."
    assert "No selected series runs" in reach_sentence([], is_pass=True, is_selection=True)
    assert (
        reach_sentence(["a", "b"], is_pass=True)
        == "No slowdown in the 2 series that run this change."
    )
    print_uncovered(
        [Uncovered("f.pyx", "Graph.update", [(410, 422), (430, 430)], False)],
        terminal,
        has_uncounted=False,
    )
    assert capsys.readouterr().out == textwrap.dedent("""\
        Not measured: 1 changed function that no series runs
          Graph.update at f.pyx:410-422,430
        To measure it, add an operation: see docs/guides/operation.md.

    """)
