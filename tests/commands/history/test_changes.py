"""`cuda-overhead changes`, and the nightly workflow that ends in it."""

import re
from dataclasses import replace

import pytest

from cuda_overhead.model.record import Layer, Rule
from cuda_overhead.model.timing.loudness import Loudness
from cuda_overhead.store.records import Store
from cuda_overhead.subject import ledger
from cuda_overhead.system import git
from tests import made
from tools.check import toy, workflows

NAME = "event.Query.time_bindings"
ON_GPU = ("changes", "-m", made.GPU.name)


def store_history(space, times_ns, never_quiet=()):
    """At releases of the bindings. Gives the commits, oldest first."""
    with space.workspace() as (workspace, _):
        tags = (f"v13.{n}" for n in ("0.1", "0.2", "0.3", "1.0", "1.1", "2.0", "3.0", "3.1", "4.1"))
        commits = list(map(workspace.revisions.commit, tags))[-len(times_ns) :]
    for n, (commit, ns) in enumerate(zip(commits, times_ns, strict=True)):
        operations = {"event.Query": made.result(c=[200] * 5, bindings=[ns] * 5)}
        loudness = Loudness(9000, 0.5 * (n not in never_quiet), 1.5, n in never_quiet)
        record = made.record(operations, commit, made.GPU, loudness=loudness)
        Store(space.root / "results/releases").add(record)
    return commits


@pytest.mark.no_worker
def test_steps_are_listed_with_what_is_left_and_only_a_later_slowdown_fails(space):
    commits = store_history(space, [400] * 3 + [800] * 3 + [600] * 3)
    data = space.cli(*ON_GPU, "--format=json").json
    keys = ("commit", "operation", "layer", "before", "after", "unit", "standing", "remaining")
    assert [[step[key] for key in keys] for step in data["changes"]] == [
        [commits[6], "event.Query", "bindings", 800, 600, "ns", "present", -200],
        [commits[3], "event.Query", "bindings", 400, 800, "ns", "partly undone", 200],
    ]
    assert data["newest"] == commits[-1]
    said = space.cli(*ON_GPU, "--since", commits[2], "--format=markdown", status=1).out
    assert "| 400 ns | 800 ns | +400 ns | 200 ns left | a lead |" in said
    assert (
        f"since {commits[2][:8]}: 0\\. Slowdowns still present as of {commits[-1][:8]}: 0." in said
    )
    assert "no verdict: 2\\. Of those, may be slowdowns: 1." in said
    space.cli(*ON_GPU, "--since", commits[3])
    assert "--machine made-gpu" in space.cli("changes", status=2).err


def store_verdict(space, commits, ratio, factor=1.0):
    layer = Layer((400.0,) * 8)
    base, head = (
        made.record(
            {"event.Query": made.result(bindings=found)},
            commit,
            made.GPU,
            empty_ns=(30.0,) * 8,
            paired_with=commits[0],
        )
        for commit, found in zip(commits, (layer, replace(layer, ratios=(ratio,) * 8)), strict=True)
    )
    for record in (base, replace(head, base_id=base.id, rule=Rule(factor))):
        Store(space.root / "results/releases").add(record)


@pytest.mark.no_worker
@pytest.mark.parametrize(("ratio", "factor", "status"), [(0, 1, 0), (6900, 10, 1)])
def test_a_stored_verdict_clears_a_step_unless_its_factor_hid_it(space, ratio, factor, status):
    commits = store_history(space, [400] * 3 + [800] * 3)
    store_verdict(space, commits[2:4], ratio, factor)
    assert (
        "not confirmed" in space.cli(*ON_GPU, "--since", commits[0], status=status).out
    ) != status


@pytest.mark.no_worker
def test_a_slowdown_at_the_newest_commit_fails_its_own_night(space):
    commits = store_history(space, [400, 404, 398, 401, 444])
    (lead,) = space.cli(*ON_GPU, "--since", commits[3], "--format=json", status=1).json["changes"]
    assert (lead["commit"], lead["evidence"], lead["slowdown"]) == (commits[4], "lead", True)


@pytest.mark.no_worker
def test_a_gate_that_compared_nothing_says_what_is_missing(space):
    *_, last = commits = store_history(space, [400] * 3)
    said = space.cli(*ON_GPU, "--since", last, status=2).said
    assert "No series has results on made-gpu both up to v13.4.1 and after it" in said
    space.cli(*ON_GPU, "--since=HEAD")
    asked = (*ON_GPU, "--since", commits[0], "-b", "event.Query")
    space.cli(*asked)
    assert "No series that matches Record" in space.cli(*asked, "-b", "Record", status=2).said
    with space.workspace() as (workspace, _):
        failed = {"event.Query": made.result(bindings=Layer(failed="It does not build"))}
        workspace.store.add(made.record(failed, workspace.revisions.commit("HEAD"), made.GPU))
    assert "has failed, in virtualenv-py3.11: It does not" in space.cli(*asked, status=2).said


@pytest.mark.no_worker
def test_asvs_own_table_calls_no_control_a_regression(space):
    with space.workspace() as (workspace, _):
        for tag, ns in (("v13.1.1", 200), ("v13.2.0", 300)):
            times = made.result(
                c=[ns + n for n in range(8)], bindings=[2 * ns + n for n in range(8)]
            )
            workspace.store.add(
                made.record({"event.Query": times}, workspace.revisions.commit(tag))
            )
    table = space.asv("compare", "v13.1.1", "v13.2.0").out
    marks = re.findall(r"^\| (.) .*time_(\w+)", table, re.MULTILINE)
    assert sorted(marks) == [(" ", "c"), ("+", "bindings")]


@pytest.mark.no_worker
@pytest.mark.parametrize(
    ("never_quiet", "status"),
    [({3}, 2), ({0, 1}, 2), ({0, 1, 2, 3}, 2), ({2}, 0), ({1, 2}, 0), ({0}, 0)],
)
def test_the_gate_needs_a_quiet_run_on_each_side(space, never_quiet, status):
    commits = store_history(space, [400] * 4, never_quiet)
    said = space.cli(*ON_GPU, "--since", commits[1], status=status).err
    assert (f"{NAME} could not be judged from v13.3.0 to v13.4.1" in said) == bool(status)
    space.cli(*ON_GPU)


@pytest.mark.no_worker
@pytest.mark.parametrize(("ratio", "sizes"), [(6600, [804.6]), (300, [413]), (0, []), (-6600, [])])
def test_a_paired_verdict_judges_a_commit_whose_run_was_never_quiet(space, ratio, sizes):
    commits = store_history(space, [400] * 3 + [900], never_quiet={3})
    store_verdict(space, commits[2:], ratio)
    found = space.cli(*ON_GPU, "--since", commits[2], "--format=json", status=len(sizes)).json
    assert [s["after"] for s in found["changes"] if s["slowdown"]] == pytest.approx(sizes, abs=3)


@pytest.mark.no_worker
def test_the_config_can_raise_the_threshold_or_leave_out_early_commits(space):
    commits = store_history(space, [400] * 3 + [800] * 3 + [1000] * 3)
    for rules, kept in (
        ({"regressions_thresholds": {r"event\..*@main": 0.5}}, [commits[3]]),
        ({"regressions_thresholds": {}, "regressions_first_commits": {"": "13.1.0"}}, [commits[6]]),
    ):
        space.configure(**rules)
        assert [s["commit"] for s in space.cli(*ON_GPU, "--format=json").json["changes"]] == kept


@pytest.mark.no_worker
def test_a_checkouts_steps_are_listed_with_no_clone_but_not_confirmed(space):
    commits = [f"{n}" * 40 for n in range(6)]
    for n, commit in enumerate(commits):
        operations = {"event.Query": made.result(c=[200] * 5, bindings=[400 + 400 * (n > 2)] * 5)}
        record = made.record(operations, commit, made.GPU, subject="checkout", position=70 + n)
        Store(space.root / "results/checkout").add(record)
    asked = (*ON_GPU, "--subject=checkout", "--since=HEAD~3")
    (step,) = space.cli(*asked, "--format=json", status=1).json["changes"]
    assert (step["parent"], step["commit"]) == (commits[2], commits[3])
    assert "set CUDA_OVERHEAD_REPO=https://" in space.cli(*asked, "--confirm", status=2).err


def night(space, steps=("Note", "Measure", "Confirm")):
    """Run the workflow's own commands, and give the status of each step."""
    job = workflows.load("nightly")["jobs"]["nightly"]
    return workflows.run_steps(space.root, job, steps, {"BENCH": NAME, "GITHUB_REF_NAME": "main"})


def test_the_night_keeps_and_publishes_its_results_though_the_branch_has_moved(measured, tmp_path):
    origin, root = tmp_path / "origin", measured.root
    git.run(tmp_path, "init", "--quiet", "--bare", "origin")
    git.run(root, "init", "--quiet", "--initial-branch=main")
    git.run(root, "remote", "add", "origin", str(origin))
    (root / "results").rename(tmp_path / "results")
    first = toy.commit(root, "The workspace")
    toy.commit(root, "Pushed during the night")
    git.run(root, "push", "--quiet", "origin", "main")
    git.run(root, "reset", "--quiet", "--hard", first)
    (tmp_path / "results").rename(root / "results")
    assert night(measured, ("Keep", "Publish")) == [0, 0]
    assert git.ask(origin, "ls-tree", "-r", "main", "results").count(".json") == 2
    assert "Pushed during the night" in git.ask(origin, "log", "main")
    upload = workflows.load("nightly")["jobs"]["nightly"]["steps"][-1]
    assert (root / upload["with"]["path"] / "index.html").is_file()


def test_a_run_judges_its_lead_and_confirming_finds_one_that_a_loud_run_hides(space):
    space.forgo_counts()
    # A run times every layer of an operation, and noise in core's could add a second lead.
    space.edit("benchmarks/event.py", "def time_core", "def untimed_core")
    for tag in ("v13.1.1", "v13.2.0"):
        said = space.asv("run", f"{tag}^!", "-b", NAME, "-a", "repeat=1").said
    assert "Judging 1 series from" in said  # the run gives its own lead a verdict
    (step,) = space.cli("changes", "--format=json").json["changes"]
    assert (step["revision"], step["verdict"]) == ("v13.2.0", "slower")
    records, store = space.runs(), Store(space.root / "results/releases")
    for path in store.paths(annotations=True):
        path.unlink()
    for record, never_quiet in zip(records, (False, True), strict=True):
        store.add(replace(record, loudness=replace(record.loudness, never_quiet=never_quiet)))
    asked = ("changes", "--since=v13.1.1", "-b", NAME)
    space.cli(*asked, status=2)
    (step,) = space.cli(*asked, "--confirm", "--format=json", status=1).json["changes"]
    assert (step["revision"], step["evidence"]) == ("v13.2.0", "confirmed")


def test_a_slowdown_fails_the_first_night_that_reaches_its_gate_and_no_other(space):
    releases = [r for r in space.ledger() if r.package == "cuda-bindings" or r.date < "2026"]
    step = [release.version for release in releases].index("13.2.0")
    while releases[step - 1].version.startswith("12."):
        del releases[(step := step - 1)]
    later = next(release for release in releases[step + 1 :] if release.version.startswith("13."))

    def update(known):
        ledger.write(space.root / "releases.jsonl", known)

    update(releases[: step - 1])
    space.asv("run", "HEAD^!", "-b", NAME)
    update(releases[:step])
    assert night(space) == [0, 0, 0]
    update(releases[: step + 1])
    assert night(space, ("Note", "Measure")) == [0, 0]  # and then it is cancelled
    assert night(space) == [0, 0, 1]
    assert re.search(
        r"v13.2.0.*present \| confirmed", (space.root.parent / "summary").read_text(), re.DOTALL
    )
    space.cli("changes", "--since=v13.2.0", "-b", NAME, status=1)  # the same gate, once more
    assert night(space) == [0, 0, 0]  # nothing is new
    update([*releases[: step + 1], later])
    assert night(space) == [0, 0, 0]


def test_confirming_narrows_a_range_to_its_commit_and_steps_round_a_broken_one(space, repo):
    first, last = repo.commits[toy.BROKEN - 4], repo.commits[toy.SLOWER + 4]
    for commit in (first, last):
        space.cli("backfill", f"{commit}^!", "-b", NAME, "--repeat=1")
    (ranged,) = space.cli("changes", "-b", NAME, "--format=json").json["changes"]
    assert (ranged["commits"], ranged["verdict"]) == (13, "slower")
    asked = ("changes", "--since", first, "--confirm", "-b", NAME, "--format=json")
    (step,) = (each for each in space.cli(*asked, status=1).json["changes"] if each["slowdown"])
    assert (step["commit"], step["commits"]) == (repo.commits[toy.SLOWER], 1)
    assert "Judging" not in space.cli(*asked, status=1).err


@pytest.mark.no_worker
def test_the_slowdowns_come_first_and_a_long_rest_is_folded(space):
    commits = store_history(space, [400] * 3 + [800] * 3 + [600] * 3)
    store_verdict(space, commits[2:4], 6931)
    assert "--all" not in space.cli(*ON_GPU).out
    names = ("Record", "Synchronize", "ElapsedTime", "CreateDestroy")
    for n, commit in enumerate(commits):
        zigzag = made.result(bindings=[400 + 400 * (n % 2)] * 5)
        loudness = Loudness(9000, 0.5, 1.5, False)
        operations = {f"event.{name}": zigzag for name in names}
        Store(space.root / "results/releases").add(
            made.record(operations, commit, made.GPU, loudness=loudness)
        )
    folded, whole = space.cli(*ON_GPU).out, space.cli(*ON_GPU, "--all").out
    assert (folded.count(NAME + " "), folded.count("a lead")) == (1, 0)
    assert "other leads: 33" in " ".join(folded.split())
    assert whole.count("a lead") == 33
    assert whole.index("confirmed") < whole.index("a lead")
