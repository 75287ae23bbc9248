"""A comparison counts first, and times only what a change can reach."""

import os
import shutil
from dataclasses import replace

import pytest

from tests.asv_plugin.test_continuous import EVENT, STEP
from tests.helpers import needs, without_valgrind, write_program
from tools.check import toy
from tools.check.slowdowns import SLOWDOWNS

pytestmark = needs("valgrind")

C, CORE = toy.C, toy.CORE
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


def test_only_a_series_that_runs_the_change_is_timed_and_a_build_is_counted_once(
    one_operation, repo, tmp_path
):
    toy.edit(repo.path, CORE, "class Device:", "def unused():\n    pass\n\n\nclass Device:")
    toy.commit(repo.path, "Unused")
    found, rows = compare(one_operation)
    assert (rows, found["untouched"]) == ({}, [BINDINGS_SERIES, CORE_SERIES])
    unused = {"file": CORE, "function": "unused", "lines": [[19, 20]], "entered": False}
    assert (found["running"], found["uncovered"]) == ([], [unused])

    call = "        return driver.cuEventQuery"
    toy.edit(repo.path, CORE, call, f"        pass\n{call}")
    toy.commit(repo.path, "Harmless")
    real = shutil.which("valgrind")
    write_program(tmp_path / "bin/valgrind", f'exec {real} "$@"')
    (tmp_path / "include").symlink_to(f"{os.path.realpath(real).rpartition('/bin/')[0]}/include")
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    found, rows = compare(one_operation, env=env)
    assert (list(rows), found["untouched"]) == ([CORE_SERIES], [BINDINGS_SERIES])
    (head,) = (record for record in one_operation.records("checkout") if record.base_id)
    assert head.ends[CORE_SERIES].same_work

    # Now Valgrind can tell its version, and nothing more.
    write_program(tmp_path / "bin/valgrind", f'[ "$1" = --version ] && exec {real} --version')
    found, rows = compare(one_operation, "-b", CORE_SERIES, env=env)
    assert (list(rows), found["uncounted"]) == ([CORE_SERIES], {})
    found, rows = compare(one_operation, "-b", ".", "--self-check", env=env)
    assert (rows.keys(), found["untouched"]) == ({BINDINGS_SERIES, CORE_SERIES}, [])
    assert "Under Valgrind" in found["uncounted"][CORE_SERIES]
    found, _ = compare(one_operation, "--self-check", "--instructions", env=env, status=2)
    assert "Under Valgrind" in found["gaps"]["event.Query.track_core"]
    assert "Valgrind does not run" in one_operation.cli("doctor", env=env).said


def test_without_valgrind_nothing_is_left_out_or_excused(one_operation, tmp_path):
    found, rows = compare(one_operation, env=without_valgrind(tmp_path))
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


def test_the_same_work_in_the_same_code_is_not_untouched_if_a_setting_slows_it(one_operation, repo):
    edit = SLOWDOWNS["a longer read, by a setting"]
    edit.commit_base(repo.path)
    edit.commit_head(repo.path)
    found, rows = compare(one_operation, status=1)
    assert (rows[CORE_SERIES]["verdict"], rows[CORE_SERIES].get("work_changes")) == ("slower", None)
    assert CORE_SERIES not in found["untouched"]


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


ONLY_COUNTED = """
from cuda_overhead.suite import DriverCall, driver

class Call(DriverCall):
    in_build = classmethod(lambda cls: ["cuEventQuery"])

    def setup(self):
        self.scope |= {"driver": driver, "event": driver.cuEventCreate(0)[1]}
        self.text = "driver.cuEventQuery(event)"

    def teardown(self):
        driver.cuEventDestroy(self.scope["event"])
"""


def test_a_function_that_is_only_counted_fails_if_the_same_work_takes_longer(one_operation, repo):
    suite = one_operation.root / "benchmarks"
    (suite / "event.py").unlink()
    (suite / "api.py").write_text(ONLY_COUNTED)
    (suite / "api.txt").write_text("cuEventQuery")
    edit = SLOWDOWNS["slower instructions, as many"]
    edit.commit_base(repo.path)
    edit.commit_head(repo.path)
    rows = compare(one_operation, status=1)[1]
    assert {name: row["verdict"] for name, row in rows.items()} == {
        "api.cuEventQuery.track_bindings": "same",
        "api.cuEventQuery.time_bindings": "slower",
    }


def test_a_short_call_that_takes_some_ns_longer_with_the_same_work_passes(one_operation, tmp_path):
    edit = SLOWDOWNS["slower instructions, as many"]
    edit = replace(edit, **{s: getattr(edit, s).replace("200", "6") for s in ("before", "after")})
    toy.start(repo := tmp_path / "repo")
    toy.edit(repo, C, "WORK = 200", "WORK = 1")
    edit.commit_base(repo)
    edit.commit_head(repo)
    env = {"CUDA_OVERHEAD_REPO": repo}
    assert compare(one_operation, env=env)[1][BINDINGS_SERIES]["verdict"] != "slower"
    told = one_operation.cli("why", "HEAD^", "HEAD", "-b", f"{BINDINGS_SERIES}$", env=env)
    assert "No change" in told.said


def test_a_count_is_made_again_once_a_file_or_a_variable_that_it_read_has_changed(space):
    space.add_family("""
        import ctypes

        class Sized(Operation):
            def setup_bindings(self):
                libc, text = ctypes.CDLL(None), ctypes.create_string_buffer(9)
                libc.read(libc.open(b"size.txt", 0), text, 8)
                libc.getenv.restype = ctypes.c_char_p
                self.size = int(text.value) * int(libc.getenv(b"TIMES") or 1)

            def time_bindings(self):
                sum(range(self.size))
    """)

    def count(size, times=None):
        (space.root / "size.txt").write_text(str(size))
        space.asv("run", "HEAD^!", "-b", "extra.Sized.track", env={"TIMES": times})
        return space.records()[-1].ends["extra.Sized.track_bindings"].instructions

    small, large, doubled = count(100), count(200), count(200, times=2)
    assert 1.5 * small < large < doubled / 1.5


def test_valgrind_gets_a_limit_of_open_files_that_it_can_bear(space, tmp_path):
    """A container's limit can be a billion, and a test cannot raise its own so far."""
    real = shutil.which("valgrind")
    write_program(tmp_path / "bin/valgrind", f'[ "$(ulimit -Hn)" -le 4096 ] && exec {real} "$@"')
    said = space.cli("doctor", env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}).said
    assert "Valgrind does not run" not in said
    assert "valgrind-3" in said


def test_a_count_does_not_depend_on_the_selection(space):
    space.add_families("module", "nvrtc", "launch", "tensormap")
    # With no long loop, a busy host cannot pass for a rare cost and lengthen one of the counts.
    with (space.root / "benchmarks/module.py").open("a") as file:
        file.write("GetFunction.is_hot_loop = False\n")

    def count(*patterns):
        flags = [word for pattern in patterns for word in ("-b", pattern)]
        (space.root / "benchmarks/asked.txt").write_text(" ".join(flags))  # so it is counted anew
        space.asv("run", "HEAD^!", *flags)
        return space.records()[-1].ends["module.GetFunction.track_bindings"].instructions

    alone = count("module.GetFunction.track_bindings$")
    assert count(r"^(module|event)\..*track_bindings$", "launch.Args4.track_core") == alone


def test_continuous_judges_as_compare_does_unless_it_has_a_factor(space):
    space.asv("continuous", *STEP, *EVENT, status=1)
    space.asv("continuous", *STEP, *EVENT, "--factor", "1.1", status=1)
    assert [record.rule.factor for record in space.records() if record.rule] == [1.0, 1.1]


def test_asv_compare_leaves_out_what_neither_side_has(space):
    space.seek_no_leads()
    space.add_families("runtime")
    asked = ("-b", "(runtime.GetDevice|event.Query).time_bindings$", "-a", "repeat=1")
    space.asv("run", "HEAD~2..HEAD", *asked)
    said = space.asv("compare", "HEAD^", "HEAD").said
    assert ("event.Query" in said, "n/a" in said) == (True, False)
