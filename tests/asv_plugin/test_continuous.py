"""`asv continuous`, `asv find` and `asv profile`."""

import re

STEP = ("v13.1.1", "v13.2.0")
"""cuEventQuery more than doubles."""
EVENT = ("-b", "event.Query.time_bindings")
ON_HEAD = """
class Changes(Operation):
    def setup_bindings(self):
        if compat.version("cuda-bindings") >= (13, 2):
            raise {}("gone")
    def time_bindings(self):
        driver.cuCtxGetCurrent()
"""


def marked(done, mark):
    return re.findall(rf"^\| {re.escape(mark)} .*\| (\S+) *\|$", done.out, re.MULTILINE)


def test_a_real_slowdown_is_named_and_both_sides_are_stored(space):
    done = space.asv("continuous", *STEP, *EVENT, status=1)
    assert marked(done, "+") == ["event.Query.time_bindings"]
    assert "PERFORMANCE DECREASED" in done.out
    assert "cuda-overhead why v13.1.1 v13.2.0 -b '^event.Query.time_bindings$'" in done.out
    assert "NULL DRIVER" in done.out
    base, head = sorted(space.records(), key=lambda record: record.commit_date_ms)
    assert (base.revision, head.revision, base.paired_with) == (*STEP, head.commit)


def test_a_gain_passes_and_the_factor_is_the_threshold(space):
    assert marked(space.asv("continuous", *STEP[::-1], *EVENT), "-") == [
        "event.Query.time_bindings"
    ]
    assert "NOT SIGNIFICANTLY CHANGED" in space.asv("continuous", *STEP, *EVENT, "--factor=10").out


def test_two_pairs_do_not_let_a_slowdown_pass(space):
    with space.start("asv", "continuous", *STEP, *EVENT, "-a", "repeat=2") as command:
        out, _ = command.communicate()
    assert (command.returncode, "2 pairs are too few" in out) in ((1, False), (2, True))


def test_a_slower_import_is_found(space):
    done = space.asv("continuous", "v13.3.1", "v13.4.1", "-b", "ImportDriver.time_", status=1)
    assert marked(done, "+") == ["startup.ImportDriver.time_bindings"]


def test_one_commit_is_sampled_twice_as_a_check_of_noise(space):
    said = space.asv("continuous", "main", "HEAD", *EVENT).said
    assert "only checks this machine's noise" in said
    assert "CUDA_OVERHEAD_REPO" in said
    first, second = (record.ends["event.Query.time_bindings"] for record in space.records())
    assert first.samples_ns != second.samples_ns


def test_a_series_lost_on_head_is_unmeasured_but_the_table_is_printed(space):
    space.forgo_counts()
    space.add_family(ON_HEAD.format("Skip") + ON_HEAD.format("OSError").replace("Changes", "Fails"))
    done = space.asv("continuous", *STEP, *EVENT, "-b", "extra.*time_", status=2)
    assert "Changes.time_bindings ran on BASE, skipped on HEAD: gone" in done.said
    assert "Fails.time_bindings failed on HEAD: OSError: gone" in done.said
    assert marked(done, "+") == ["event.Query.time_bindings"]


def test_measuring_nothing_is_no_pass(space):
    space.forgo_counts()
    space.add_families("runtime")
    said = space.asv("continuous", "HEAD", "-b", "runtime.GetDevice.time_", status=2).said
    assert "Nothing was measured" in said
    assert "NOT SIGNIFICANTLY" not in said


def test_find_names_the_release_and_confirms_it(space):
    said = space.asv("find", "v13.2.0~3..v13.2.0", EVENT[1]).said
    assert re.search(r"Greatest regression found: \w+ <v13.2.0>", said)
    assert "Confirmed (null driver)" in said


def test_find_says_when_there_is_no_step(space):
    assert "No improvement found" in space.asv("find", "v13.2.0^!", EVENT[1], "--invert").said


def test_profile_of_start_up_is_of_the_import(space):
    """One of the classes that it lists is called Traceback."""
    said = space.asv("profile", "startup.ImportDriver.time_bindings", "HEAD", traceback=True).out
    assert "_imp.exec_dynamic" in said
    assert "fresh_process.py" not in said


def test_profile_shows_one_batch(space):
    assert re.search(
        r"2000 .*\(time_bindings\)", space.asv("profile", "event.Query.time_bindings", "HEAD").out
    )
