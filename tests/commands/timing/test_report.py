"""The budget, and the report's formats."""

import re
import shlex
import shutil

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cuda_overhead.app import init
from cuda_overhead.model.record import Audit, Call, Environment, Layer
from cuda_overhead.model.timing import budget
from cuda_overhead.model.timing.loudness import Loudness
from cuda_overhead.render import markdown
from cuda_overhead.store.records import Store
from cuda_overhead.system.errors import CannotMeasure
from cuda_overhead.system.text import printable
from tests import made
from tests.helpers import DATA, Space
from tools.check import common

HOSTILE = "<b>x</b> | `y` [red]z[/red] \x1b[2J @all #1 ![i](http://x)"
OPERATIONS = {
    "event.Query": made.result(
        upstream_id="event.event_query",
        c=[200] * 5,
        bindings=[640, 645, 650, 655, 660],
        core=[1100, 1150, 1200, 1250, 1300],
    ),
    "launch.Args16": made.result(
        c=[4000] * 5, bindings=[7000, 7010, 7020, 7030, 7040], core=[6000] * 5, bindings_v2=HOSTILE
    ),
    "ctx_device.DeviceAttribute": made.result(c=[15] * 5, bindings=[-1, 0, 1, 2, 3], core=HOSTILE),
}
STORED = ("-b", r"^(event.Query|launch.Args16|ctx_device.DeviceAttribute)\.time_(bindings|core)$")
ON_GPU = ("report", "-m", made.GPU.name, *STORED)


@pytest.fixture
def stored(space):
    space.add_families()
    with space.workspace() as (workspace, _):
        space.head = workspace.revisions.commit("HEAD")
    for machine in (made.GPU, made.NULL):
        Store(space.root / "results/releases").add(made.record(OPERATIONS, space.head, machine))
    return space


def standings(data):
    return [(row["name"], row["standing"]) for row in data["budget"]["series"]]


@pytest.mark.no_worker
@pytest.mark.parametrize(
    ("own", "inherits"), [(Layer(failed="it crashed"), True), ([700] * 5, False)]
)
def test_a_failed_run_does_not_hide_what_a_commit_inherits(stored, own, inherits):
    with stored.workspace() as (workspace, _):
        commit = workspace.revisions.commit("HEAD^")
    store = Store(stored.root / "results/releases")
    store.add(made.record({}, commit, made.GPU, inherited_from=stored.head))
    store.add(made.record({"event.Query": made.result(bindings=own)}, commit, made.GPU))
    found = stored.cli("report", "HEAD^", "-m", made.GPU.name, "--format=json").json
    assert found.get("inherited_from") == (stored.head if inherits else None)


@pytest.mark.no_worker
def test_an_environment_with_more_packages_is_shown_if_it_has_far_more_or_is_named(stored):
    found = OPERATIONS | {"interop.ViewOfCuPy": made.result(core=[900] * 5)}
    cupy = Environment("with-cupy", "3.11", {"cupy": ""})
    record = made.record(found, stored.head, made.GPU, environment=cupy)
    Store(stored.root / "results/releases").add(record)
    for pattern, name in ((".", "virtualenv-py3.11"), ("ViewOfCuPy", "with-cupy")):
        done = stored.cli("report", "-m", made.GPU.name, "-b", pattern, "--format=json")
        assert done.json["environment"] == name
    for matrix in ({"req": {"cupy": []}}, {"cupy": []}):
        stored.configure(matrix=matrix)
        done = stored.cli("report", "-m", made.GPU.name, "--format=json")
        assert done.json["environment"] == "with-cupy"


@pytest.mark.parametrize("text", ["1us", "1µs", "1μs", "1000ns", "1 us", " 0.001 MS", "1\u00a0us"])
def test_a_budget_is_read_as_people_write_it(text):
    assert budget.parse_ns(text) == 1000


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("1000", "no unit"),
        ("0us", "above zero"),
        ("-1us", "above zero"),
        ("1,5us", "Write it like"),
        ("", "not a time"),
    ],
)
def test_an_unclear_budget_is_refused(text, why):
    with pytest.raises(CannotMeasure, match=why):
        budget.parse_ns(text)


def test_series_are_listed_worst_first_and_null_never_proves_under(stored):
    data = stored.cli(*ON_GPU, "--budget", "1 us", "--format=json", status=1).json
    assert standings(data) == [
        ("launch.Args16.time_bindings", "over"),
        ("launch.Args16.time_core", "over"),
        ("event.Query.time_core", "uncertain"),
        ("event.Query.time_bindings", "under"),
        ("ctx_device.DeviceAttribute.time_bindings", "under"),
    ]
    null = stored.cli(
        "report", "-m", made.NULL.name, *STORED, "--budget=1us", "--format=json", status=1
    ).json
    assert [standing for _, standing in standings(null)] == ["over"] * 2 + ["uncertain"] * 3
    assert "0 over, 0 uncertain, 5 under" in stored.cli(*ON_GPU, "--budget=4us").out
    assert "no unit" in stored.cli(*ON_GPU, "--budget=1", status=2).err


def test_exceptions_gate_on_new_violations_only(stored):
    file = stored.root / "accepted.txt"
    check = (*ON_GPU, "--budget=1us", "--accept", file)
    file.write_bytes("# known\r\nlaunch.Args16  # both layers\r\nevent.Gone\r\n".encode("utf-16"))
    assert "No series needs these exceptions: event.Gone" in stored.cli(*check).out
    file.write_text("launch.*.time_bindings 2.5 us\nlaunch.*.time_core 2.5us")
    assert "2 over, 1 uncertain, 2 under; 1 accepted" in stored.cli(*check, status=1).out
    file.write_text("\nlaunch.Args16 2500")
    assert "accepted.txt, line 2" in stored.cli(*check, status=2).err


def test_a_budget_is_not_met_by_a_failure(stored):
    failed = {"event.Record": made.result(c=Layer(failed="crashed"))}
    Store(stored.root / "results/releases").add(made.record(failed, stored.head, made.GPU))
    said = stored.cli(*ON_GPU, "-b", "event.Record", "--budget=1ms", status=2).err
    assert "1 operation failed, so the budget is not checked in full: event.Record" in said


def test_a_budget_says_what_was_never_measured_and_which_pattern_is_wrong(stored):
    said = stored.cli("report", "-m", made.GPU.name, "--budget=1ms", status=2).said
    assert re.search(r"Series of \d\d+ operations have no time.* ctx_device.GetCurrent", said)
    assert "matches evnt." in stored.cli(*ON_GPU, "-b", "evnt", "--budget=1ms", status=2).err


def test_a_newer_run_that_is_narrow_or_has_variables_hides_nothing(stored):
    narrow = {"event.Query": OPERATIONS["event.Query"]}
    blocking = Environment("blocking", "3.11", variables={"CUDA_LAUNCH_BLOCKING": "1"})
    for found, environment in ((narrow, Environment("newer", "3.13")), (OPERATIONS, blocking)):
        record = made.record(found, stored.head, made.GPU, environment=environment)
        Store(stored.root / "results/releases").add(record)
    data = stored.cli(*ON_GPU, "--budget=1us", "--format=json", status=1).json
    assert (data["budget"]["violations"], data["variables"]) == (2, {})
    assert "With CUDA_LAUNCH_BLOCKING=1" in stored.cli(*ON_GPU, env=blocking.variables).out


def test_the_table_has_overheads_marks_and_no_escapes(stored):
    out = stored.cli(*ON_GPU).out
    assert re.search(r"event.Query +200 +650 +\+450 +10 +1,200 +\+1,000\? +100 +\+550", out)
    assert re.search(r"launch.Args16 +4,000 +7,020 +\+3,020!", out)
    assert "[red]z[/red]" in out
    assert "\x1b" not in out
    assert "NULL DRIVER" not in out


def test_a_report_opens_with_the_answer_and_loses_no_mark_in_ascii(stored):
    stored.add_conditions()  # which say what an everyday call is
    slow = {"startup.FirstCall": made.result(c=[9e4] * 5, bindings=[2e6 + n for n in range(5)])}
    Store(stored.root / "results/releases").add(made.record(slow, stored.head, made.GPU))
    done = stored.cli("report", "head", "-m", made.GPU.name, env={"PYTHONIOENCODING": "ascii"})
    assert done.said.partition("ns per call")[0].endswith(
        "Over C, the median everyday call costs 1.74 us in bindings and 1.50 us in core. "
        "2 of 5 calls are over the budget of 1 us, 1 may be, and 2 are within it. "
        "Worst everyday calls: launch.Args16 +3.02 us in bindings, launch.Args16 +2.00 us in core, "
        "event.Query +1.00 us in core. No earlier commit was measured here, so no change is known. "
    )
    assert re.search(r"startup.FirstCall +0.09ms +2.0ms +\+1.9ms\* +0.00ms", done.out)
    assert re.findall(r"\S*\?", done.out) == ["+1,000?", "?"]  # the mark, and its legend
    assert "+/- holds" in done.out


@pytest.mark.no_worker
def test_a_revision_needs_neither_its_v_nor_its_case(space):
    with space.workspace() as (workspace, _):
        revisions = workspace.revisions
    for typed, name in {
        "13.2.0": "v13.2.0",
        "V13.2.0~1": "v13.2.0^",
        "CUDA-Core-1.2.0^1": "cuda-core-v1.2.0^",
        "12.9.X": "12.9.x",
    }.items():
        assert revisions.commit(typed) == revisions.commit(name)
    for typed in ("13.1.1..V13.2.0", "^13.1.1 13.2.0"):
        assert revisions.in_range(typed) == revisions.in_range("v13.1.1..v13.2.0")
    with pytest.raises(CannotMeasure, match=r"Unknown revision '13\.9\.9\^!'"):
        revisions.in_range("13.9.9^!")


@pytest.mark.slow
def test_a_whole_run_prints_the_answer_and_the_command_for_its_rows(tmp_path):
    init.create(tmp_path / "bare", bare=True)
    space = Space(common.share_cache(tmp_path / "bare"))
    for name in ("git", "cc", "gcc", "as", "ld"):  # and no Valgrind, which is slow
        (tmp_path / name).symlink_to(shutil.which(name))
    out = space.asv("run", "HEAD^!", "-a", "repeat=2", "-m", "own", env={"PATH": tmp_path}).out
    answer = out[out.index("Over C, the median call costs at least") : out.index("All rows: ")]
    assert "ns per call" not in out
    for done in (space.run(*shlex.split(out.rpartition("rows: ")[2])), space.asv("run", "--quick")):
        assert re.search(r"Over C, the median.*ns per call.*example.StreamQuery", done.said)
        assert answer in done.out or "not stored" in done.out


def test_missing_results_name_the_way_to_them(stored):
    assert "--machine made-gpu or made-null" in stored.cli("report", status=2).err


def test_markdown_renders_as_a_table_with_no_markup_of_the_users(stored):
    page = MarkdownIt().enable("table").render(stored.cli(*ON_GPU, "--format=markdown").out)
    assert page.count("<tr>") == 1 + len(OPERATIONS)
    assert "&lt;b&gt;x&lt;/b&gt; | `y`" in page
    assert not re.search(r"<b>|<img|<a |<code|@all|#1", page)


@given(st.text(st.sampled_from("ab1 \\`*_[]()<>|~&$#!@:.-+=\n"), min_size=1).filter(str.strip))
@example("1. a")
@example("---")
@example("a_b_ _c")
def test_any_text_survives_markdown(text):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    escaped = markdown.escape(text)
    for source in (escaped, f"| {escaped} |\n| - |"):
        (inline,) = (token for token in parser.parse(source) if token.type == "inline")
        assert {child.type for child in inline.children} == {"text"}
        shown = "".join(child.content for child in inline.children).replace("\u2060", "")
        assert shown == printable(text).strip()


def test_pyperf_reads_and_compares_the_export(stored):
    for layer in ("c", "bindings"):
        done = stored.cli(*ON_GPU, "--format=pyperf", "--layer", layer)
        (stored.root / f"{layer}.json").write_text(done.out)
    assert "ctx_device.DeviceAttribute is left out" in done.err
    assert "Mean +- std dev: 650 ns +- 8 ns" in stored.run("pyperf", "stats", "bindings.json").said
    said = stored.run("pyperf", "compare_to", "c.json", "bindings.json").said
    assert re.search(r"event.event_query: .* 3.25x slower", said)
    assert "NULL DRIVER" in stored.cli("report", "-m", made.NULL.name, "--format=pyperf").out


def audited(call, **leaks):
    return Layer((300.0,) * 5, audit=Audit((Call(call),), leaks))


@pytest.mark.no_worker
@pytest.mark.parametrize(
    ("bindings", "loudness", "reason"),
    [
        (audited("cuEventQuery"), Loudness(9000, 0.5, 1.2), None),
        (audited("cuEventQuery"), Loudness(9000, 0, 2, never_quiet=True), "never met a quiet core"),
        (audited("cuStreamQuery"), None, "other driver calls than C (U)"),
        (audited("cuEventQuery", events=5), None, "(L)"),
    ],
)
def test_a_budget_passes_no_time_that_is_not_to_be_trusted(space, bindings, loudness, reason):
    with space.workspace() as (workspace, _):
        head = workspace.revisions.commit("HEAD")
    operations = {"event.Query": made.result(c=audited("cuEventQuery"), bindings=bindings)}
    record = made.record(operations, head, made.GPU, loudness=loudness)
    Store(space.root / "results/releases").add(record)
    asked = ("report", "-m", made.GPU.name, "-b", "event.Query.time_bindings$", "--budget=1us")
    done = space.cli(*asked, "--format=json", status=2 if reason else 0)
    assert [reason in text for text in done.json["budget"]["problems"]] == [True] * bool(reason)


@pytest.mark.no_worker
def test_any_name_that_report_prints_can_be_accepted_and_selected(space):
    space.add_sample("two_params")
    odd = ["a # b) 1us", "[x]*", "wide " * 25]
    space.add_family(f"class Odd(Operation):\n params = {odd}\n time_c = time_bindings = print")
    with space.workspace() as (workspace, _):
        head = workspace.revisions.commit("HEAD")
    names = ["two_params.Poll(4, 8)", *(f"extra.Odd({text!r})" for text in odd)]
    operations = dict.fromkeys(names, made.result(c=[100] * 5, bindings=[900] * 5))
    Store(space.root / "results/releases").add(made.record(operations, head, made.GPU))
    asked = ("report", "-m", made.GPU.name, "--budget=500ns")
    all_four = ("-b", "two_params", "-b", "extra")
    printed = re.findall(
        r"^(\S+time_bindings\(.*\))", space.cli(*asked, *all_four, status=1).out, re.M
    )
    assert len(printed) == 4
    accept = space.root / "accept.txt"
    accept.write_text("".join(f"{name}  1 us # known (for now)\n" for name in printed))
    assert "4 accepted" in space.cli(*asked, *all_four, "--accept", accept).out
    one = ("-b", "two_params.Poll.time_bindings(4, 8)", "--accept")
    assert "1 accepted" in space.cli(*asked, *one, DATA / "families/two_params_accept.txt").out
    accept.write_text("two_params.*(4,8) 700ns")
    space.cli(*asked, *one, accept, status=1)
    accept.write_text("two_params.*(4, 8) 900ns")
    space.cli(*asked, *one, accept)
