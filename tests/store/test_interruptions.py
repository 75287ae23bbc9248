"""Kills, rival runs, damaged files and full disks."""

import errno
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from cbaseline import build as native
from cuda_overhead.store.records import Store
from cuda_overhead.subject.releases import history
from cuda_overhead.system import processes
from cuda_overhead.system.files import MAX_FILE_BYTES
from tests import made
from tests.helpers import QUERY, files_in, own_cache, wait_for
from tools.check import kills

WAITS = """
class Waits(Operation):
    calls = 1
    def time_bindings(self):
        open("waiting", "w").close()
        while not os.path.exists("go"):
            time.sleep(0.05)
"""
FULL_DISK = f"""
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
ssize_t write(int file, const void *data, size_t size) {{
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, getenv("FULL"))) {{
        syscall(SYS_write, file, data, size / 2);
        errno = {errno.ENOSPC};
        return -1;
    }}
    return syscall(SYS_write, file, data, size);
}}
"""


def full_disk(folder, part_of_path):
    """Variables under which no file with that in its path can be written."""
    command = [*native.compiler(), "-shared", "-fPIC", "-xc", "-", "-o", folder / "full.so"]
    processes.output(command, "", stdin=FULL_DISK)
    return {"LD_PRELOAD": folder / "full.so", "FULL": part_of_path}


def test_kills_at_random_moments_lose_nothing(space):
    space.seek_no_leads()
    stored, problems = kills.trial(space.root, kills=3, seed=1)
    assert (len(stored), problems) == (3, [])


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_stuck_worker_dies_with_its_run_and_the_lock_clears(space, how):
    space.add_family(WAITS)
    with space.start("asv", "run", "HEAD^!", "-b", "Waits.time_") as run:
        wait_for((space.root / "waiting").exists)
        assert len(kills.processes_in(space.root)) >= 2
        run.send_signal(how)
    wait_for(lambda: not kills.processes_in(space.root), 10)
    assert "Waiting" not in space.asv("run", "HEAD^!", *QUERY).err


def test_a_second_run_waits_and_names_the_first(space):
    space.seek_no_leads()
    space.add_family(WAITS)
    with space.start("asv", "run", "v13.1.1^!", "-b", "Waits.time_", *QUERY) as first:
        wait_for((space.root / "waiting").exists)
        with space.start("asv", "run", "v13.2.0^!", *QUERY) as second:
            notice = second.stderr.readline()
            (space.root / "go").touch()
            second.communicate()
        first.communicate()
    assert f"process {first.pid}" in notice
    assert "`asv run`" in notice  # and no argument, which could be a secret
    assert (first.returncode, second.returncode) == (0, 0)
    repo = history.generate(history.plan(space.ledger()), space.root / ".asv/cache")
    assert [r.packages == history.pins_of(repo, r.commit) for r in space.runs()] == [True, True]


def test_asvs_files_are_rebuilt_from_the_records(measured):
    before, shown = repr(measured.asv_results()), measured.asv("compare", "HEAD^", "HEAD").out
    assert "event.Query.time_bindings" in shown
    assert "NULL DRIVER" in shown
    for path in measured.root.glob(".asv/results/**/*.json"):
        path.write_text('{"cut sho')
    assert measured.asv("compare", "HEAD^", "HEAD").out == shown
    shutil.rmtree(measured.root / ".asv/results")
    assert "event.Query.time_bindings" in measured.asv("show", "HEAD").out
    assert sorted(repr(measured.asv_results())) == sorted(before)


@pytest.mark.parametrize("damage", ["cut", "huge"])
def test_a_damaged_record_is_set_aside_and_named(measured, damage):
    parent = measured.records()[1]
    (path,) = measured.root.glob(f"results/*/*/*{parent.id}.json")
    os.truncate(path, 500 if damage == "cut" else 64 * MAX_FILE_BYTES)
    said = measured.asv("publish").err
    assert path.name in said
    assert ("size limit" in said) == (damage == "huge")
    assert path.with_suffix(".json.damaged").exists()
    measured.asv("show")
    assert measured.published_commits() == measured.asv_results().keys()
    assert parent.commit not in measured.asv_results()
    assert "ns" in measured.layers()["event.Query"]["c"]


def test_only_rm_removes_records_and_it_asks(measured):
    before = files_in(measured.root / "results")
    for answer in ("", "n\n"):
        assert "Remove them?" in measured.asv("rm", "benchmark=*", stdin=answer).out
    assert "not a usable pattern" in measured.asv("rm", "-y", "comit=1", status=2).err
    assert files_in(measured.root / "results") == before
    head = measured.records()[0].commit
    measured.asv("rm", f"commit_hash={head[:8]}", "benchmark=event.Query.*", stdin="y\n")
    shown = measured.cli("report", "--format=json").json["operations"]
    assert {each["name"] for each in shown if not each.get("shared_from")} == {"event.Record"}
    left = (name for record in measured.records() if record.commit == head for name in record.ends)
    assert not [name for name in left if name.startswith("event.Query.")]
    assert measured.layers("report", "HEAD^").keys() == {"event.Query", "event.Record"}
    assert "event.Query.time_c" not in measured.asv_results()[head]


@pytest.mark.parametrize(
    ("full", "command"),
    [
        ("/results/releases/", ("run", "HEAD^!", *QUERY)),
        ("/.asv/results/", ("run", "HEAD^!", *QUERY)),
        ("/site/", ("publish",)),
    ],
)
def test_a_full_disk_is_named_and_loses_nothing(measured, tmp_path, full, command):
    measured.asv("publish")
    kept = {name: files_in(measured.root / name) for name in ("results", ".asv/html")}
    assert "disk is full" in measured.asv(*command, env=full_disk(tmp_path, full), status=2).err
    assert {name: files_in(measured.root / name) for name in kept} == kept
    assert "event.Query" in measured.asv("show", "HEAD").out


def with_a_cache_of_its_own(space):
    """So nothing that reading needs has been generated yet."""
    shutil.rmtree(space.root / ".asv/histories", ignore_errors=True)
    (space.root / ".asv/cache").unlink()
    return space


def read_everything(space, **options):
    assert "event.Query" in space.cli("report", **options).out
    assert space.cli("changes", "--format=json", **options).json["newest"]


def test_reading_works_on_a_full_disk(measured, tmp_path):
    full = full_disk(tmp_path, f"/{tmp_path.parts[1]}/") | {"TMPDIR": tmp_path}
    before = set(Path("/dev/shm").glob("cuda-overhead-*"))
    read_everything(with_a_cache_of_its_own(measured), env=full)
    wait_for(lambda: set(Path("/dev/shm").glob("cuda-overhead-*")) <= before, 30)


def test_reading_works_on_a_read_only_disk(measured):
    script = 'mount --bind "$PWD" "$PWD" && mount -o remount,bind,ro "$PWD" && cd "$PWD" && "$@"'
    under = ("unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh")
    if subprocess.run([*under, "true"], cwd=measured.root, check=False).returncode:
        pytest.skip("this machine allows no mounts of a user's own")
    assert subprocess.run([*under, "touch", "x"], cwd=measured.root, check=False).returncode
    read_everything(with_a_cache_of_its_own(measured), under=under)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder to another user")
def test_reading_works_where_another_user_owns_the_workspace_and_the_checkout(measured, repo):
    releases = {"CUDA_OVERHEAD_REPO": None}
    read_everything(with_a_cache_of_its_own(measured), env=releases)
    timed = {"event.Query": made.result(c=[100] * 5, bindings=[200] * 5)}
    machine = measured.records()[0].machine
    record = made.record(timed, repo.commits[-1], machine, subject="checkout")
    Store(measured.root / "results/checkout").add(record)
    processes.output(["chown", "-R", "65534", measured.root, repo.path], "")
    read_everything(measured, env=releases)
    read_everything(measured, env={"CUDA_OVERHEAD_REPO": repo.path / "cuda_core"})
    measured.asv("publish")
    # The owner's config must run no program of theirs.
    marker = measured.root / "ran"
    with (repo.path / ".git/config").open("a") as config:
        config.write(f"[core]\nfsmonitor = touch {marker}\n")
    assert "safe.directory" in measured.asv("run", "HEAD^!", *QUERY, status=2).said
    assert not marker.exists()


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        (("cuda-overhead", "compare", "v13.1.1", "v13.2.0", "--pairs=6"), "event.Query"),
        (("asv", "continuous", "v13.1.1", "v13.2.0", "-a", "repeat=6"), "PERFORMANCE DECREASED"),
        (("asv", "run", "HEAD^!", "-a", "repeat=1"), "ns per call"),
    ],
)
def test_the_answer_comes_before_the_error_if_results_cannot_be_written(space, command, answer):
    (space.root / "results").write_text("in the way")
    done = space.run(*command, "-b", "event.Query.time_bindings", status=2)
    assert answer in done.out
    assert "not stored" in done.err.splitlines()[-1]
    assert "Not a directory" in done.err


@pytest.mark.parametrize(
    "command",
    [("cuda-overhead", "report", f"--format={name}") for name in ("table", "markdown", "json")]
    + [("asv", "show", "HEAD")],
)
def test_a_reader_that_has_gone_ends_a_command_as_it_ends_other_tools(measured, command):
    reading, writing = os.pipe()
    os.close(reading)
    with measured.start(*command, stdout=writing) as run:
        os.close(writing)
        assert (run.stderr.read(), run.wait()) == ("", -signal.SIGPIPE)


def test_output_that_cannot_be_written_is_an_error_and_no_verdict(measured):
    with (
        Path("/dev/full").open("w") as full,
        measured.start("cuda-overhead", "report", stdout=full) as run,
    ):
        assert ("disk is full" in run.stderr.read(), run.wait()) == (True, 2)


@pytest.mark.parametrize("redirection", [">/dev/full 2>&1", ">&-"])
def test_an_error_that_cannot_be_written_is_no_verdict_either(measured, redirection):
    under = ("sh", "-c", f'"$@" {redirection}', "sh")
    assert "bug" not in measured.cli("report", "--budget=1ms", under=under, status=2).err


def test_memory_is_the_machines_fault_only_if_the_machine_is_short_of_it(space):
    space.add_family(
        """
        class Greedy(Operation):
            def time_bindings(self):
                bytearray(2**60)
        def track_greedy():
            return len(bytearray(2**60))
        """
    )
    asked = ("run", "HEAD^!", "-b", "Greedy.time_|track_greedy", "-a", "repeat=1")
    limited = ("sh", "-c", 'ulimit -d 900000; "$@"', "sh")
    assert "allocate memory" in space.asv(*asked, under=limited, status=2).err
    assert space.records() == []
    space.asv(*asked, status=2)
    assert [sum(bool(end.failed) for end in r.ends.values()) for r in space.records()] == [2]


def test_a_release_whose_cached_files_are_cut_short_is_unpacked_again(space):
    (space.root / ".asv/cache").unlink()
    cache = own_cache(space.root / ".asv/cache")
    for name in ("unpacked", "builds"):
        (cache / name).unlink()
    space.add_families("launch", "tensormap")
    asked = ("run", "HEAD^!", "-b", "launch.Empty.time_", "-a", "repeat=1")
    space.asv(*asked)
    patterns = ("builds/*/cuda/bindings/driver*.so", "null-*/libcuda*", "twins-*/*.so", "cubins/*")
    for pattern in (*patterns, "unpacked/*/nvidia/*/lib/libnvrtc.so.13", "history-*/HEAD"):
        (file,) = cache.glob(pattern)
        os.truncate(file, file.stat().st_size // 2)
    assert "is damaged, and is made again" in space.asv(*asked).err
    assert [record.failures for record in space.records()] == [{}, {}]


def test_a_worker_that_is_killed_once_or_meets_a_full_disk_fails_no_series(space):
    space.add_family(
        f"""
        class Killed(Operation):
            def time_bindings(self):
                if not os.path.exists("killed"):
                    open("killed", "w").close()
                    os.kill(os.getpid(), {signal.SIGKILL})
        class Writes(Operation):
            def time_bindings(self):
                with open("/dev/full", "wb", buffering=0) as full:
                    full.write(b"x")
        """
    )
    space.asv("run", "HEAD^!", "-b", "Killed.time_", "-a", "repeat=1")
    assert "disk is full" in space.asv("run", "HEAD^!", "-b", "Writes.time_", status=2).err
    assert [record.failures for record in space.records()] == [{}]


def test_a_worker_that_dies_before_it_loads_the_commit_stores_nothing(space):
    space.asv("setup")
    (site,) = space.root.glob(".asv/env/*/lib/python*/site-packages")
    (site / "numpy.py").write_text("raise ImportError('a broken environment')")
    assert "a broken environment" in space.asv("run", "HEAD^!", *QUERY, status=2).err
    assert space.records() == []
