"""A comparison counts first, and times only what a change can reach."""

import os
import shutil

import pytest

from tests.asv_plugin.test_continuous import EVENT, STEP
from tests.helpers import needs, write_program
from tools.check import toy

pytestmark = needs("valgrind")

C, CORE = "cuda_bindings/cuda/bindings/fast.c", "cuda_core/cuda/core/__init__.py"
BINDINGS_SERIES, CORE_SERIES = "event.Query.time_bindings", "event.Query.time_core"
NOTHING = '__asm__ volatile("" : "+r"(value));'


@pytest.fixture
def one_operation(space):
    """The suite has event.Query alone, which the toy can run."""
    toy.narrow_suite(space.root)
    return space


def compare(space, *arguments, **options):
    found = space.cli("compare", "HEAD^", "HEAD", *arguments, "--format=json", **options).json
    return found, {row["name"]: row for row in found["series"] if not row["control"]}


def test_only_a_series_in_a_changed_file_is_timed_and_a_build_is_counted_once(
    one_operation, repo, tmp_path
):
    toy.edit(repo.path, CORE, "class Device:", "def unused():\n    pass\n\n\nclass Device:")
    toy.commit(repo.path, "Harmless")
    found, rows = compare(one_operation)
    assert (list(rows), found["untouched"]) == ([CORE_SERIES], [BINDINGS_SERIES])
    unused = {"file": CORE, "function": "unused", "lines": [[19, 20]], "entered": False}
    assert (found["running"], found["uncovered"]) == ([], [unused])
    (head,) = (record for record in one_operation.records("checkout") if record.base_id)
    assert head.ends[CORE_SERIES].same_work

    # This Valgrind can tell its version, and nothing more.
    real = shutil.which("valgrind")
    write_program(tmp_path / "bin/valgrind", f'[ "$1" = --version ] && exec {real} --version')
    (tmp_path / "include").symlink_to(f"{os.path.realpath(real).rpartition('/bin/')[0]}/include")
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    found, rows = compare(one_operation, "-b", ".", env=env)
    assert rows.keys() == {BINDINGS_SERIES, CORE_SERIES}
    assert (found["untouched"], found["uncounted"]) == ([], {})
    found, _ = compare(one_operation, "--self-check", env=env)
    assert "Under Valgrind" in found["uncounted"][CORE_SERIES]


def test_without_valgrind_nothing_is_left_out_or_excused(one_operation, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in filter(shutil.which, ("git", "cc", "gcc", "as", "ld", "readelf")):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    found, rows = compare(one_operation, env={"PATH": tmp_path / "bin"})
    assert (found["untouched"], found["uncounted"].keys()) == ([], rows.keys())
    assert "no Valgrind" in found["uncounted"][BINDINGS_SERIES]
    assert not any(end.same_work for r in one_operation.records() for end in r.ends.values())


def test_system_calls_and_atomic_instructions_are_work(one_operation, repo):
    atomic = "static int shared; __atomic_add_fetch(&shared, 1, __ATOMIC_SEQ_CST);"
    toy.edit(repo.path, C, NOTHING, f"{NOTHING} {atomic}")
    toy.edit(repo.path, C, "    return Py_Build", "    getppid();\n    return Py_Build")
    toy.commit(repo.path, "Slower")
    changes = compare(one_operation, status=1)[1][BINDINGS_SERIES]["work_changes"]
    assert changes["system_calls"] == [0, 1]
    assert changes["atomics"][1] - changes["atomics"][0] == 280


def test_a_large_slowdown_with_the_same_work_fails(one_operation, repo):
    """A division is one instruction, as a multiplication is, but takes three times as long."""
    toy.edit(repo.path, C, "value = value * 3 + 1;", "value = value * divisor;")
    toy.edit(
        repo.path, C, "static CUresult", "static volatile double divisor = 1;\nstatic CUresult"
    )
    toy.edit(repo.path, C, "unsigned long value = (unsigned long)event;", "double value = 1;")
    toy.edit(repo.path, C, NOTHING, '__asm__ volatile("" : : "g"(value));')
    toy.commit(repo.path, "Multiplies")
    toy.edit(repo.path, C, "value * divisor", "value / divisor")
    toy.commit(repo.path, "Divides, which is one instruction too")
    row = compare(one_operation, "-b", BINDINGS_SERIES, status=1)[1][BINDINGS_SERIES]
    assert (row["verdict"], row.get("work_changes")) == ("slower", None)


def test_a_count_does_not_depend_on_the_selection(space):
    space.add_families("module", "nvrtc", "launch", "tensormap")

    def count(*patterns):
        flags = [word for pattern in patterns for word in ("-b", pattern)]
        asked = ("compare", "HEAD", "HEAD", "--self-check", "--instructions", "--format=json")
        rows = space.cli(*asked, *flags).json["series"]
        return next(r["head"] for r in rows if r["name"] == "module.GetFunction.track_bindings")

    alone = count("module.GetFunction.time_bindings$")
    assert count(r"^(module|event)\..*time_bindings$", "launch.Args4.time_core") == alone


def test_continuous_judges_as_compare_does_unless_it_has_a_factor(space):
    space.asv("continuous", *STEP, *EVENT, status=1)
    space.asv("continuous", *STEP, *EVENT, "--factor", "1.1", status=1)
    assert [record.rule.factor for record in space.records() if record.rule] == [1.0, 1.1]


def test_asv_compare_leaves_out_what_neither_side_has(space):
    space.add_families("runtime")
    asked = ("-b", "(runtime.GetDevice|event.Query).time_bindings$", "-a", "repeat=1")
    space.asv("run", "HEAD~2..HEAD", *asked)
    said = space.asv("compare", "HEAD^", "HEAD").said
    assert ("event.Query" in said, "n/a" in said) == (True, False)
