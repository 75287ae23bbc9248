"""A history's findings: what it nominates, what a verdict makes of that, and what is left today."""

import itertools
import math
from dataclasses import replace

import pytest

from cuda_overhead.analysis.history import source_commits
from cuda_overhead.analysis.history.evidence import StoredEvidence
from cuda_overhead.analysis.history.findings import ChangeFinder, Limits
from cuda_overhead.analysis.history.gaps import Stretch
from cuda_overhead.analysis.history.machine_history import History
from cuda_overhead.analysis.history.timeline import Timeline
from cuda_overhead.model.causes.explanation import Cause, Explained
from cuda_overhead.model.commits import Commit, CommitLog
from cuda_overhead.model.record import Audit, Call, Count, Counts, Layer, Rule
from cuda_overhead.model.suite.catalogue import Catalogue
from cuda_overhead.model.timing.loudness import Loudness
from cuda_overhead.suite import FreshProcess, Operation
from tests import made


class Plain(Operation):
    time_c = time_bindings = time_core = time_cupy = print


class Start(FreshProcess):
    time_bindings = print


class Unsteady(Plain):
    margin = 0.15


SUITE = Catalogue({"a.Call": Plain, "a.Start": Start, "a.Unsteady": Unsteady})
NAME = "a.Call.time_bindings"
HASHES = [f"{n:02}" * 20 for n in range(60)]


def wheels(bindings, core=0, loader=0):
    found = {"cuda-bindings": bindings, "cuda-core": core, "cuda-pathfinder": loader}
    return {package: str(version) for package, version in found.items()}


def run(n, versions=None, name="a.Call", **more):
    """At commit n. Without `versions`, it has bindings of its own."""
    times = {k: samples(more.pop(k)) for k in ("c", "bindings", "core", "cupy") if k in more}
    operations = {name: made.result(**times)} if times else {}
    more = {"machine": made.GPU, "wheels": versions or wheels(n)} | more
    return made.record(operations, HASHES[n], **more)


def samples(value):
    return value if isinstance(value, Layer) else [value] * 5


def read(records, pins=(), first_ms=0):
    """Return the first record's line and the stored evidence. `pins` make it one of releases."""
    found, by_id = {}, {record.id: record for record in records}
    for (machine, _), same in itertools.groupby(
        sorted(records, key=lambda r: (r.machine.name, r.commit)), lambda r: (r.machine, r.commit)
    ):
        history = found.setdefault(machine, History(machine, records[0].environment))
        history.add(list(same), SUITE, lambda head: by_id.get(head.base_id))
    for history in found.values():
        history.settle()
    known = {
        commit: Commit(commit, first_ms + n, pins=pinned or {})
        for n, (commit, pinned) in enumerate(itertools.zip_longest(HASHES, pins))
    }
    log = CommitLog("p", "checkout", "", "", True, {"main": HASHES}, known)
    line = Timeline(found[records[0].machine], log, "main", SUITE)
    return line, StoredEvidence(log, SUITE, found.values, lambda _: None)


def analysed(records, pins=(), first_ms=0, threshold=None):
    line, stored_evidence = read(records, pins, first_ms)
    return {line: ChangeFinder(line, lambda _: Limits(threshold), stored_evidence).findings}


def findings(records, pins=(), **options):
    """Oldest first."""
    (found,) = analysed(records, pins, **options).values()
    return sorted(found, key=lambda f: (f.place.position, f.place.commits))


def runs_of(values):
    return [run(n, bindings=value) for n, value in enumerate(values)]


def pair(base, head, change, versions=wheels, same_work=False, rule=None):
    """The records of a verdict that finds exactly that change (0.05 is 5%)."""
    times = Layer((400.0,) * 8)
    ratios = (round(math.log1p(change) * 10_000),) * 8
    old = run(base, versions(base), bindings=times, paired_with=HASHES[head], empty_ns=(0.0,) * 8)
    layer = replace(times, samples_ns=(400 * (1 + change),) * 8, ratios=ratios, same_work=same_work)
    new = run(head, versions(head), bindings=layer, paired_with=HASHES[base])
    return [old, replace(new, base_id=old.id, rule=rule or Rule(knows_work=True))]


def counts(count, **more):
    return {"a.Call": Counts(1, {"bindings": Count(count, **more)})}


@pytest.mark.parametrize(
    ("values", "sizes"),
    [
        ([400], []),
        ([400, 600], [200]),
        ([400, 419], []),
        ([400] * 30 + [424], [24]),  # the newest commit is no outlier
        ([400] * 9 + [600] + [400] * 9, [200, -200]),
        ([0, 0, 0, -1, 0.5, 1.5, 1.5], []),
        ([10] * 9 + [11] * 9, []),  # 10%, but under 2 ns
        ([100 * 1.01**n for n in range(60)], []),
    ],
)
def test_neighbours_more_than_the_threshold_apart_are_a_lead(values, sizes):
    found = findings(runs_of(values))
    assert [(f.size, f.category) for f in found] == [(size, "lead") for size in sizes]


def test_commits_with_the_same_wheels_are_one_level():
    values = zip((0, 1, 1, 1, 2, 3, 3, 3), (196, 202, 195, 273, 197, 238, 242, 239), strict=True)
    (lead,) = findings([run(n, wheels(v), bindings=ns) for n, (v, ns) in enumerate(values)])
    assert (lead.place.position, lead.place.commits, lead.before, lead.after) == (5, 1, 197, 239)


@pytest.mark.parametrize("speeds", list(itertools.product((1, 1.7), repeat=3)))
def test_a_runs_controls_take_its_host_out(speeds):
    times = zip((77, 77, 187), speeds, strict=True)
    (lead,) = findings([run(n, c=50 * x, bindings=ns * x) for n, (ns, x) in enumerate(times)])
    assert (lead.place.position, lead.after / lead.before) == (2, pytest.approx(187 / 77, rel=1e-3))


def test_each_record_of_a_commit_has_its_own_host():
    def both(n, speed):
        return [
            run(n, c=50, bindings=400),
            run(n, name="a.Start", c=9 * speed, bindings=99 * speed),
        ]

    assert findings([*both(0, 1), *both(1, 1), *both(2, 1.5)]) == []


@pytest.mark.parametrize(
    ("count", "ns", "directions"),
    [(10_040, 400, []), (10_100, 399, [True]), (9900, 401, [False]), (10_100, 300, [False])],
)
def test_other_work_is_a_lead_though_the_time_shows_none(count, ns, directions):
    ends = enumerate(((10_000, 400), (count, ns)))
    records = [run(n, bindings=t, counts=counts(c), machine=made.NULL) for n, (c, t) in ends]
    assert [f.is_slower for f in findings(records)] == directions


@pytest.mark.parametrize(
    ("audit", "directions"),
    [
        (Audit((Call("a"),), gil_releases=1), []),
        (Audit((Call("a"), Call("b")), gil_releases=1), [True]),
        (Audit((Call("a"),), gil_releases=0), [False]),
    ],
)
def test_other_driver_calls_are_a_lead_on_a_gpu(audit, directions):
    audits = Audit((Call("a"),), gil_releases=1), audit
    records = [run(n, bindings=Layer((400.0,) * 5, audit=each)) for n, each in enumerate(audits)]
    assert [f.is_slower for f in findings(records)] == directions


@pytest.mark.parametrize(
    ("read_ns", "verdict", "expected"),
    [
        (600, pair(0, 1, 0.45), [("step", 580, True)]),
        (600, pair(0, 1, 0), []),
        (392, pair(0, 1, 0.04), [("step", 416, True)]),  # though the history nominates nothing
        (600, pair(0, 1, -0.2), [("step", 320, False)]),
        (430, pair(0, 1, 0.07, same_work=True), [("moved", 428, False)]),
        (600, pair(0, 1, 0.45, same_work=True), [("step", 580, True)]),
        (600, pair(0, 1, 0.45, rule=Rule(2.0)), [("lead", 600, True)]),  # its factor hid it
        (600, [run(1, paired_with=HASHES[0], untouched={NAME: 1})], []),
        (600, [run(1, paired_with=HASHES[0], untouched={NAME: 2})], [("lead", 600, True)]),
    ],
)
def test_a_verdict_makes_a_step_of_its_own_size_or_clears_the_lead(read_ns, verdict, expected):
    found = findings(runs_of([400, read_ns]) + verdict)
    assert [(f.category, round(f.after), f.is_slowdown) for f in found] == expected


def test_the_newest_verdict_stands():
    assert findings(runs_of([400, 600]) + pair(0, 1, 0.5) + pair(0, 1, 0)) == []


def test_a_configured_threshold_holds_for_verdicts_too():
    records = runs_of([400, 430]) + pair(0, 1, 0.08)
    assert [len(findings(records, threshold=x)) for x in (0.07, 0.1)] == [1, 0]


@pytest.mark.parametrize(
    ("change", "count", "knows_work", "category"),
    [
        (0.07, 1002, False, "moved"),
        (0.07, 1040, False, "step"),
        (0.07, None, False, "step"),
        (0.12, 1002, False, "moved"),  # by 48 ns
        (0.14, 1002, False, "step"),
        (0.07, 1002, True, "step"),  # it found other work, such as a system call
    ],
)
def test_an_old_verdict_has_only_moved_if_the_counts_agree(change, count, knows_work, category):
    counted = [
        run(n, counts=counts(c), machine=made.NULL) for n, c in enumerate((1000, count)) if c
    ]
    verdict = pair(0, 1, change, rule=Rule(knows_work=knows_work))
    (found,) = findings(runs_of([400, 430]) + verdict + counted)
    assert found.category == category


@pytest.mark.parametrize(
    ("whole", "within", "expected"),
    [
        (0.08, [], [(4, 32)]),
        (0.08, pair(1, 2, 0.07), [(1, 28)]),
        (0.16, pair(1, 2, 0.04), [(1, 16), (4, 48)]),
        (0, pair(1, 2, 0.04), [(1, 16)]),
    ],
)
def test_a_range_has_what_the_steps_within_it_leave(whole, within, expected):
    found = findings(runs_of([400] * 5) + pair(0, 4, whole) + within)
    assert [(f.place.commits, round(f.size)) for f in found] == expected


@pytest.mark.parametrize(
    ("values", "standing", "remaining"),
    [
        ([100, 200, 200], "present", 100),
        ([100, 200, 300], "present", 100),
        ([100, 200, 150], "partly undone", 50),
        ([100, 200, 102], "undone", 0),
        ([114, 121, 118, 111], "undone", 0),
        ([1169, 450, 2770, 390], "present", -719),
        ([1169, 450, 2770], "undone", 0),
    ],
)
def test_the_standing_follows_from_the_level_today(values, standing, remaining):
    first = findings(runs_of(values))[0]
    assert (first.standing, first.remaining) == (standing, remaining)
    assert first.as_of.hash == HASHES[len(values) - 1]


@pytest.mark.parametrize("later", [[], pair(1, 2, 0), pair(1, 2, -0.06, same_work=True)])
def test_neither_noise_nor_a_moved_time_undoes_a_step(later):
    step = findings(runs_of([400, 410, 380 if later else 395]) + pair(0, 1, 0.05) + later)[0]
    assert (step.category, step.standing) == ("step", "present")


def test_a_new_python_undoes_no_step():
    newer = [run(n, wheels(n - 1), bindings=ns, python="3.11.9") for n, ns in ((2, 100), (3, 90))]
    first = findings(runs_of([100, 200]) + newer)[0]
    assert (first.standing, first.remaining) == ("partly undone", 80)


def test_what_remains_of_the_slowdowns_adds_up():
    values = [396, 551, 446, 627]
    moves = enumerate(itertools.pairwise(values))
    verdicts = [record for n, (a, b) in moves for record in pair(n, n + 1, b / a - 1)]
    found = findings(runs_of(values) + verdicts)
    assert [round(f.remaining) for f in found if f.is_slowdown] == [50, 181]


@pytest.mark.parametrize(
    ("name", "layer", "changed", "is_lead"),
    [
        ("a.Call", "cupy", "bindings", False),
        ("a.Call", "bindings", "bindings", True),
        ("a.Call", "bindings", "core", False),
        ("a.Call", "bindings", "loader", False),
        ("a.Call", "core", "bindings", True),
        ("a.Call", "core", "core", True),
        ("a.Start", "bindings", "loader", True),
    ],
)
def test_only_a_wheel_that_a_series_runs_can_make_its_lead(name, layer, changed, is_lead):
    records = [
        run(n, wheels(**{"bindings": 0, changed: n // 5}), name, **{layer: 100 + n // 5 * 50})
        for n in range(10)
    ]
    assert [f.category for f in findings(records)] == ["lead"] * is_lead


def test_a_new_python_is_labelled_and_one_odd_run_is_nothing():
    records = [run(n, wheels(0), bindings=300 if n == 3 else 100) for n in range(20)]
    (found,) = findings([*records, run(20, wheels(0), bindings=300, python="3.11.9")])
    assert (found.excuse, found.place.host) == ("wheels", (("Python", "3.11.0", "3.11.9"),))


def test_the_pins_narrow_a_lead_to_a_release_that_was_not_measured():
    pins = [wheels(int(n >= 7), core=n) for n in range(60)]
    records = [run(n, bindings=100 + 50 * (n >= 7)) for n in (0, 2, 4, 10, 12)]
    (lead,) = findings(records, pins)
    assert (lead.place.end.hash, lead.place.commits) == (HASHES[7], 1)
    assert lead.measured == (HASHES[4], HASHES[10])
    assert lead.command.endswith(f"{HASHES[7][:12]} -b '^a.Call.time_bindings$'")


def test_a_verdict_holds_wherever_its_wheels_recur():
    def versions(n):
        return wheels(n % 2)

    records = [run(n, versions(n), bindings=400 + 100 * (n % 2)) for n in range(4)]
    found = findings(records + pair(0, 1, 0.25, versions))
    assert [f.category for f in found] == ["step", "lead", "step"]


def stepping(n):
    return wheels(n // 3, core=n)


STEP = [run(n, stepping(n), bindings=400 * (1 + n // 3)) for n in range(6)]
"""The bindings change at commit 3, and double the time."""


@pytest.mark.parametrize(
    ("half_has", "more"), [(0, [(6, 800, 300)]), (1, []), (2, [(6, 800, 300)])]
)
def test_half_of_a_comparison_counts_only_for_wheels_that_no_run_beside_it_has(half_has, more):
    """Commit 6 has the wheels of the first runs, of the last, or new ones."""
    halves = [run(n, wheels(half_has), bindings=300, paired_with=HASHES[0]) for n in (6, 7, 8)]
    listed = [(f.place.position, f.before, f.after) for f in findings(STEP + halves)]
    assert listed == [(3, 400, 800), *more]


def counted(*counts):
    return [
        run(n, STEP[n].wheels, machine=made.NULL, counts={"a.Call": Counts(1, {"bindings": count})})
        for n, count in zip((2, 3), counts, strict=True)
    ]


@pytest.mark.parametrize(
    ("more", "evidence"),
    [
        ([], "lead"),
        (counted(Count(1000), Count(2000)), "counted"),
        (counted(Count(1000), Count(1002)), "lead"),
        (counted(Count(2000), Count(1000)), "lead"),
        (pair(2, 3, 1, stepping), "confirmed"),
        (pair(0, 5, 1, stepping), "confirmed"),  # they have the same bindings as commits 2 and 3
        (pair(3, 5, 1, stepping), "lead"),
    ],
)
def test_a_step_says_what_speaks_for_it(more, evidence):
    (found,) = findings(STEP + more)
    assert (found.evidence, found.is_slowdown) == (evidence, True)


def test_a_series_that_the_null_driver_skips_needs_a_gpu():
    skip = Count(skipped="in any words")
    assert [findings(STEP + more)[0].needs_gpu for more in ([], counted(skip, skip))] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("after", "is_outside"),
    [(None, False), (2000, False), (1040, False), (1002, True), (500, True)],
)
def test_a_step_says_when_the_counts_do_not_account_for_it(after, is_outside):
    (found,) = findings(STEP + (counted(Count(1000), Count(after)) if after else []))
    assert found.outside_counts == is_outside


def explanation(head, **changes):
    changes = changes or {"a": 10, "b": 9, "c": 8, "d": 7}
    causes = tuple(
        Cause(name, "other" if name == "other" else "python", 100, 100 + change)
        for name, change in changes.items()
    )
    found = Explained(
        "a.Call", "bindings", "instructions", 500, 500 + sum(changes.values()), causes
    )
    return run(head, machine=made.NULL, paired_with=HASHES[head - 1], explanations=(found,))


def test_a_step_has_the_top_causes_from_any_machine_and_only_its_own():
    (found,) = findings([*STEP, explanation(3)])
    assert [cause.name for cause in found.explained.causes] == ["a", "b", "c"]
    assert findings([*STEP, explanation(5)])[0].explained is None


@pytest.mark.parametrize(
    ("changes", "shown"),
    [
        ({"gain": -40, "a": 30, "b": 20, "small": 2, "other": 9}, ["a", "b"]),
        ({"gain": -90, "a": 30}, None),
        ({"gain": -5, "other": 30}, None),
    ],
)
def test_only_what_grew_is_a_cause_of_a_slowdown(changes, shown):
    (found,) = findings([*STEP, explanation(3, **changes)])
    assert (found.explained and [cause.name for cause in found.explained.causes]) == shown


def source_of(released, commits, first_ms):
    """Where the commits have the slowdown of the eighth of these releases."""
    pins = [released(n) for n in range(60)]
    releases = [run(n, core=100 + 50 * (n >= 7)) for n in range(12)]
    found = analysed(releases, pins, 100), analysed(commits, first_ms=first_ms)
    ((finding,),) = source_commits.traced(*found).values()
    return finding.source and HASHES.index(finding.source.commit.hash)


def counted_in_core(n, versions, count):
    found = {"a.Call": Counts(1, {"core": Count(count)})}
    return run(n, versions, machine=made.NULL, counts=found)


@pytest.mark.parametrize(("first_ms", "source"), [(100, 3), (90, None), (110, None)])
def test_a_release_leads_to_a_commit_made_since_the_one_that_it_replaced(first_ms, source):
    commits = [counted_in_core(n, wheels(n // 3), 1000 * (1 + n // 3)) for n in range(6)]
    assert source_of(lambda n: wheels(int(n >= 7)), commits, first_ms) == source


@pytest.mark.parametrize(("released", "source"), [("0.6.0", 1), ("0.5.2", None)])
def test_a_release_of_core_leads_to_a_commit_of_core_even_before_a_patch(released, source):
    """The commit of core is older than 0.5.1, and that of the bindings is larger and newer."""
    commits = [counted_in_core(0, wheels(0), 1000), counted_in_core(1, wheels(0, core=1), 1200)]
    commits += [
        counted_in_core(n, wheels(int(n == 5), n // 5 + 1), 1200 + 900 * (n == 5)) for n in (4, 5)
    ]

    def pins(n):
        return wheels(0, core="0.5.0" if n < 3 else "0.5.1" if n < 7 else released)

    assert source_of(pins, commits, 100) == source


@pytest.mark.parametrize(
    ("values", "methods", "starts"),
    [
        ([600] * 5 + [450] * 5, "ooooonnnnn", []),
        ([600] * 5 + [450] * 5 + [600] * 5, "ooooonnnnnnnnnn", [10]),
        ([600] * 4 + [450] + [600] * 5, "oooonooooo", []),
        ([400] * 5 + [600] * 5, "oooonnnnnn", [5]),
    ],
)
def test_a_change_of_method_is_no_step(values, methods, starts):
    quiet = {"o": None, "n": Loudness(9000, 0.4, 1.5)}
    records = [run(n, bindings=x, loudness=quiet[methods[n]]) for n, x in enumerate(values)]
    assert [f.place.position for f in findings(records)] == starts


@pytest.mark.parametrize(("method", "starts"), [(1, [5]), (2, [])])
def test_a_change_in_the_way_of_counting_is_no_step(method, starts):
    each = [counts(1000)] * 5 + [counts(1100, method=method)] * 5
    records = [run(n, counts=found, machine=made.NULL) for n, found in enumerate(each)]
    assert [f.place.position for f in findings(records)] == starts


@pytest.mark.parametrize(
    ("old", "new", "excuse"), [("12", "12", None), ("12", "13", "compiler"), (None, "13", None)]
)
def test_a_step_where_the_compiler_changed_is_no_commits(old, new, excuse):
    def toolchain(n):
        return {"C compiler": version} if (version := new if n >= 5 else old) else {}

    records = [run(n, bindings=100 + n // 5 * 50, toolchain=toolchain(n)) for n in range(10)]
    (found,) = findings(records)
    assert found.excuse == excuse


@pytest.mark.parametrize(("asked_later", "excuse"), [("old", "dependencies"), ("new", None)])
def test_a_step_with_other_dependencies_says_so_and_is_a_commits_only_if_it_asked(
    asked_later, excuse
):
    def library(n):
        after = {"dependencies": {"numpy": "2"}, "requirements": asked_later}
        return after if n >= 5 else {"dependencies": {"numpy": "1"}, "requirements": "old"}

    records = [run(n, {"lib": f"{n}"}, bindings=100 + n // 5 * 50, **library(n)) for n in range(10)]
    (found,) = findings(records)
    assert (found.excuse, found.place.dependencies) == (excuse, (("numpy", "1", "2"),))


def test_an_operation_that_was_measured_again_keeps_its_own_compiler():
    """The commit's newest record, of another operation, has the old compiler."""
    old, new = {"C compiler": "12"}, {"C compiler": "13"}
    records = [run(n, bindings=100, toolchain=old) for n in range(5)]
    for n in range(5, 10):
        records += [run(n, bindings=150, toolchain=new)]
        records += [run(n, name="a.Start", bindings=100, toolchain=old)]
    assert [f.excuse for f in findings(records)] == ["compiler"]


LOUD = Loudness(9000, 0.0, 1.5, never_quiet=True)
QUIET = Loudness(9000, 0.5, 1.5)


def outdated(n):
    return made.record(
        {"a.Call": made.result(7, bindings=[400] * 5)}, HASHES[n], made.GPU, wheels=wheels(n)
    )


@pytest.mark.parametrize(
    ("records", "is_compared", "gap"),
    [
        (runs_of([400] * 3), True, None),
        ([run(0, bindings=400), run(2, bindings=400)], True, None),
        ([run(1, core=400), run(2, bindings=400)], False, None),  # a new series
        ([run(1, bindings=400), run(2, core=400)], False, "no result"),
        ([run(1, bindings=400), run(2, wheels(1), core=400)], True, None),
        ([run(1, bindings=400), run(2, core=9, bindings=Layer(failed="Oh"))], False, "failed: Oh"),
        ([outdated(1), run(2, bindings=400)], False, "another version"),
        ([outdated(1), outdated(2)], False, "another version"),
        ([outdated(1), run(2, bindings=400), *pair(1, 2, 0)], True, None),
        ([run(1, bindings=9, loudness=QUIET), run(2, bindings=9, loudness=LOUD)], False, "quiet"),
        ([run(1, bindings=9, loudness=LOUD), run(2, bindings=9, loudness=QUIET)], False, "quiet"),
        ([run(n, bindings=9, loudness=LOUD) for n in (1, 2)], False, "quiet"),
        ([run(1, bindings=9), run(2, bindings=9, loudness=QUIET)], False, "method"),
        ([run(n, bindings=9, toolchain={"cc": f"{n}"}) for n in (1, 2)], False, "compiler"),
    ],
)
def test_a_gate_knows_what_it_could_not_compare(records, is_compared, gap):
    line, stored_evidence = read(records)
    (found,) = Stretch(line, HASHES[:2], stored_evidence).coverage([NAME])
    assert found.is_compared == is_compared
    assert gap in found.gap if gap else found.gap is None


def test_a_time_is_no_lead_within_the_margin_that_its_verdict_would_have():
    records = [run(n, name="a.Unsteady", bindings=ns) for n, ns in enumerate((400, 450, 600))]
    assert [(lead.before, lead.after) for lead in findings(records)] == [(450, 600)]


def test_the_leads_of_one_release_are_judged_on_the_same_two_commits():
    """Commit 1 is a release of core, and shares the bindings' time with commit 0."""
    records = [run(0, wheels(0), bindings=400, core=400), run(1, wheels(0, core=1), core=400)]
    records += [run(2, wheels(2, core=1), bindings=600, core=600)]
    assert [lead.measured for lead in findings(records)] == [(HASHES[1], HASHES[2])] * 2
