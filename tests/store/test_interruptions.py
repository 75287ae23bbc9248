"""Kills, rival runs, damaged files and full disks."""

import errno
import os
import shutil
import signal

import pytest

from cbaseline import build as native
from cuda_overhead.subject.releases import history
from cuda_overhead.system import processes
from cuda_overhead.system.files import MAX_FILE_BYTES
from tests.helpers import QUERY, files_in, wait_for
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


def test_kills_at_random_moments_lose_nothing(space):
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
    space.add_family(WAITS)
    with space.start("asv", "run", "v13.1.1^!", "-b", "Waits.time_", *QUERY) as first:
        wait_for((space.root / "waiting").exists)
        with space.start("asv", "run", "v13.2.0^!", *QUERY) as second:
            notice = second.stderr.readline()
            (space.root / "go").touch()
            second.communicate()
        first.communicate()
    assert f"process {first.pid}" in notice
    assert "v13.1.1" in notice
    assert (first.returncode, second.returncode) == (0, 0)
    repo = history.generate(history.plan(space.ledger()), space.root / ".asv/cache")
    assert [r.packages == history.pins_of(repo, r.commit) for r in space.records()] == [True, True]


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
    assert measured.layers().keys() == {"event.Record"}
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
    shim = tmp_path / "full.so"
    processes.output(
        [*native.compiler(), "-shared", "-fPIC", "-xc", "-", "-o", shim], "", stdin=FULL_DISK
    )
    measured.asv("publish")
    kept = {name: files_in(measured.root / name) for name in ("results", ".asv/html")}
    assert (
        "disk is full"
        in measured.asv(*command, env={"LD_PRELOAD": shim, "FULL": full}, status=2).err
    )
    assert {name: files_in(measured.root / name) for name in kept} == kept
    assert "event.Query" in measured.asv("show", "HEAD").out
