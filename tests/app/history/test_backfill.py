"""`cuda-overhead backfill`: in order, in shares, and on a real Slurm."""

import os
import re
import shutil
import socket
import subprocess
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuda_overhead.app.history.backfill import plan
from tests.helpers import ROOT, needs, wait_for, write_program
from tools.check import toy

SMALL = ("-b", toy.SERIES, "--repeat=1")
LOOPED = """
class Plain(Operation):
    calls, batches = 500, 1
    def setup(self):
        self.made, self.name = 0, type(self).__name__
    def time_bindings(self):
        self.made += 1
    def time_pathfinder(self):
        self.made, self.name = self.made + 1, "Loader"
    def teardown(self):
        from cuda.pathfinder import __version__
        if self.made > 10_000:
            with open(LOG, "a") as log:
                print(self.name, __version__, file=log)

class Second(Plain):
    pass

class Third(Plain):
    pass

class Rare(Plain):
    def time_bindings(self):
        self.made += 1
        if self.made % 1000 == 0:
            sum(range(50_000))
"""


@pytest.fixture
def slurm():
    pytest.importorskip("submitit")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:  # short enough for a socket's path
        script = ROOT / "scripts/slurm"
        try:
            subprocess.run([script, "start", folder, str(port)], check=True)
            yield {"SLURM_CONF": f"{folder}/slurm.conf"}
        finally:
            subprocess.run([script, "stop", folder], check=True)


def coverage(space):
    return {
        (
            record.commit,
            record.inherited_from,
            *sorted((n, bool(e.failed)) for n, e in record.ends.items()),
        )
        for record in space.runs("checkout")
    }


def test_the_order_is_coarse_to_fine():
    assert plan.coarse_to_fine(range(9)) == [8, 0, 4, 2, 6, 1, 3, 5, 7]


@given(st.integers(0, 60), st.integers(1, 7))
def test_shares_cover_every_commit_once(count, shards):
    commits = [f"{n:040x}" for n in range(count)]
    shares = [plan.coarse_to_fine(plan.Shard(n + 1, shards).share(commits)) for n in range(shards)]
    assert sorted(commit for share in shares for commit in share) == commits
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


def test_a_stopped_backfill_resumes_with_what_is_missing(space):
    space.seek_no_leads()
    with space.start("cuda-overhead", "backfill", "HEAD~4..HEAD", *SMALL) as run:
        run.stdout.readline()
        run.kill()
    first = space.records()
    space.cli("backfill", "HEAD~4..HEAD", *SMALL)
    assert space.records()[: len(first)] == first
    assert len({record.commit for record in space.runs()}) == len(space.runs()) == 4
    assert "4 already there" in space.cli("backfill", "HEAD~4..HEAD", *SMALL).out


def test_a_release_is_timed_only_where_its_wheels_can_have_changed_something(space):
    """The two newest releases are of cuda-pathfinder."""
    space.seek_no_leads()
    space.add_families("pathfinder")
    selected = "-b", toy.SERIES, "-b", "pathfinder.FindHeaders.time_"
    space.cli("backfill", "HEAD~2..HEAD", *selected, "--repeat=1")
    newest, older = space.runs()
    assert newest.operations.keys() - older.operations.keys() == {"event.Query"}
    assert "2 already there" in space.cli("backfill", "HEAD~2..HEAD", *selected).out
    query, search = space.cli("report", "HEAD^", *selected, "--format=json").json["operations"]
    assert (query["shared_from"], search.get("shared_from")) == (newest.commit, None)
    assert query["layers"] == space.layers()["event.Query"]
    assert search["layers"]["pathfinder"]["ns"] > 1000


def test_a_release_that_shares_all_but_its_skips_is_not_measured_again(space):
    space.seek_no_leads()
    space.add_family("""
        class Never(Operation):
            def setup_pathfinder(self):
                raise Skip("not here")
            def time_pathfinder(self):
                pass
    """)
    words = "backfill", "HEAD~2..HEAD", "-b", toy.SERIES, "-b", "Never.time_", "--repeat=1"
    assert "2 measured" in space.cli(*words).out
    assert "2 already there" in space.cli(*words).out


def test_a_backfill_judges_the_leads_that_its_shares_have_left(space):
    space.forgo_counts()
    space.edit("benchmarks/event.py", "def time_core", "def untimed_core")
    words = "backfill", "v13.2.0~2..v13.2.0", *SMALL
    space.cli(*words, "--shard=1/2")
    space.cli(*words, "--shard=2/2")
    (lead,) = space.cli("changes", "--format=json").json["changes"]
    assert "verdict" not in lead
    assert "0 measured" in space.cli(*words).out
    (step,) = space.cli("changes", "--format=json").json["changes"]
    assert (step["revision"], step["verdict"]) == ("v13.2.0", "slower")


def test_a_long_loop_is_repeated_only_on_new_wheels_or_where_it_has_met_something(space):
    """The two newest releases are of cuda-pathfinder, and have the same bindings."""
    space.seek_no_leads()
    space.add_family(LOOPED.replace("LOG", repr(str(log := space.root / "log"))))
    space.cli("backfill", "HEAD~2..HEAD", "-b", "extra.*time_", "--repeat=1")
    looped = set(log.read_text().splitlines())
    assert {line for line in looped if "1.10.1" in line} >= {"Rare 1.10.1", "Loader 1.10.1"}
    for run in space.runs():
        assert run.operations["extra.Rare"].layers["bindings"].rare_cost.ns > 50_000
    plain = "Plain", "Second", "Third"  # on a loud host, the loop of any one may meet something
    assert all(f"{name} 1.10.2" in looped for name in plain)
    assert not all(f"{name} 1.10.1" in looped for name in plain)


def test_a_branch_is_measured_though_another_has_results_for_the_same_wheels(space):
    """cuda-pathfinder 1.8.3 is on main, and on 12.9.x beside 12.9.10."""
    space.seek_no_leads()
    space.forgo_counts()
    space.add_families("pathfinder")
    selected = "-b", "pathfinder.FindHeaders.time_", "--repeat=1"
    space.cli("backfill", "cuda-pathfinder-v1.8.3^..cuda-pathfinder-v1.8.3", *selected)
    space.cli("backfill", "v12.9.10^..v12.9.11", *selected)
    timed = [run for run in space.runs() if "pathfinder.FindHeaders" in run.operations]
    assert [(run.revision, run.packages["cuda-pathfinder"]) for run in timed] == [
        ("cuda-pathfinder-v1.8.3", "1.8.3"),
        ("v12.9.11", "1.9.1"),
        ("v12.9.10", "1.8.3"),
    ]


def test_shards_merge_by_copying_and_share_one_commit(space, tmp_path):
    space.seek_no_leads()
    other = space.copy_to(tmp_path / "other")
    for number, host in enumerate((space, other), 1):
        host.cli("backfill", "HEAD~4..HEAD", *SMALL, f"--shard={number}/2")
    ours, theirs = ([record.commit for record in host.records()] for host in (space, other))
    assert set(ours) & set(theirs) == {ours[0]} == {theirs[0]}
    shutil.copytree(other.root / "results", space.root / "results", dirs_exist_ok=True)
    assert "4 already there" in space.cli("backfill", "HEAD~4..HEAD", *SMALL).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["HEAD..HEAD"], "holds no commits"),
        (["HEAD^!", "--shard=0/2"], "I from 1 to N"),
        (["HEAD^!", "--jobs=2"], "go with --slurm"),
        (["HEAD^!", "--slurm", "--build-option=x\n#SBATCH y=1"], "no sbatch option"),
    ],
)
def test_bad_arguments_are_refused(space, arguments, message):
    assert message in space.cli("backfill", *arguments, status=2).err


@pytest.mark.parametrize(
    ("cores", "memory_mb", "given", "expected"),
    [
        (64, 256_000, {}, {"cpus-per-task": "16", "mem-per-cpu": "2000M"}),
        (64, 9000, {}, {"cpus-per-task": "4", "mem-per-cpu": "2000M"}),
        (8, 1, {}, {"cpus-per-task": "8"}),  # Slurm's default where no memory is configured
        (8, 64_000, {"mem": "20G"}, {"cpus-per-task": "8", "mem": "20G"}),
    ],
)
def test_a_build_job_asks_for_memory_for_each_core(cores, memory_mb, given, expected):
    cluster = pytest.importorskip("cuda_overhead.app.history.backfill.slurm")
    assert cluster.build_options(cores, memory_mb, given) == expected


@needs("slurmd")
def test_slurm_covers_what_a_local_run_does_though_a_job_is_cancelled(space, repo, slurm, tmp_path):
    command = (
        "backfill",
        f"{repo.commits[toy.BROKEN - 2]}..{repo.commits[toy.SLOWER + 1]}",
        *SMALL,
    )
    local = space.copy_to(tmp_path / "local")
    local.cli(*command, status=2)
    # Cancel the share without the broken commit. A job that had stored the failure
    # before it was cancelled would leave the status at 0.
    measured = [record.commit for record in local.runs("checkout") if not record.inherited_from]
    share = 2 if repo.commits[toy.BROKEN] in plan.Shard(1, 2).share(measured) else 1

    def tool(*words):
        return subprocess.check_output(words, env=os.environ | slurm, text=True)

    with space.start("cuda-overhead", *command, "--slurm", "--jobs=2", env=slurm) as run:
        try:
            first = next(m[1] for line in run.stdout if (m := re.match(r"Job (\d+): build", line)))
            about = tool("scontrol", "show", "job", first)
            assert "MinMemoryCPU=2000M" in about
            assert f"CPUs/Task={min(len(os.sched_getaffinity(0)), 8)}" in about
            assert "\nsrun " not in tool("scontrol", "write", "batch_script", first, "-")
            wanted = rf"Job (\d+): measure {share}/2"
            job = next(m[1] for line in run.stdout if (m := re.match(wanted, line)))
            assert "OverSubscribe=NO" in tool("scontrol", "show", "job", job)
            wait_for(lambda: tool("squeue", "--noheader", "--format=%T", "-j", job) == "RUNNING\n")
            tool("scancel", job)
            out, err = run.communicate(timeout=300)
        finally:
            run.kill()
    assert f"Job {job} was lost, and is submitted again" in err, out + err
    assert run.returncode == 2  # the broken commit
    assert coverage(space) == coverage(local)
    assert len(coverage(local)) == len(space.records("checkout")) == 8
    steps = local.cli("changes", "-b", toy.SERIES, "--format=json").json["changes"]
    slowdowns = [(step["commit"], step["verdict"]) for step in steps if step["slowdown"]]
    assert slowdowns == [(repo.commits[toy.SLOWER], "slower")]  # a whole backfill judges its leads


@needs("slurmd")
def test_a_job_in_a_hidden_partition_is_not_taken_for_lost(space, slurm, tmp_path):
    """Slurm hides nothing from its own user, so the stand-in for squeue asks as others do."""
    hiding = 'case " $* " in *" --all "*) ;; *) set -- "$@" --partition=all;; esac'
    write_program(tmp_path / "bin/squeue", f'{hiding}\nexec {shutil.which("squeue")} "$@"')
    env = slurm | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "SQUEUE_STATES": "failed"}
    hidden = ("--build-option=partition=secret", "--measure-option=partition=secret")
    done = space.cli("backfill", "HEAD^!", *SMALL, "--slurm", *hidden, env=env)
    assert "lost" not in done.err
    assert len(space.records()) == 1
