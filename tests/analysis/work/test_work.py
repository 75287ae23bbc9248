"""When two builds do the same work, and which differences fail whatever their size."""

from dataclasses import replace

import pytest

from cuda_overhead.analysis.work import same_work
from cuda_overhead.model.record import Audit, Call
from cuda_overhead.model.work.work import LongLoop, Work

QUERY = Call("cuEventQuery", {"hEvent": "1"}, gil_held=False)
WAIT = Call("cuEventSynchronize", {"hEvent": "1"}, gil_held=False)
AUDIT = Audit(calls=(QUERY,), gil_releases=1)
BASE = Work(10_000, audit=AUDIT, loop=LongLoop(0, 1, 1, 1), files={"cuda/core/_event.so": 1})


def audited(**changes):
    return {"audit": replace(AUDIT, **changes)}


def difference(before, after):
    return same_work.difference(replace(BASE, **before), replace(BASE, **after))


@pytest.mark.parametrize(
    ("other", "direction"),
    [
        ({"instructions": 10_060}, "more"),
        ({"instructions": 9940}, "less"),
        ({"system_calls": 1}, "more"),
        ({"system_calls": 0.001}, "more"),
        ({"atomics": 2}, "more"),
        ({"allocated_bytes": 60_000}, "more"),
        ({"loop": LongLoop(0.3, 1000, 20_000, 10_000)}, "more"),
        (audited(cycles=("Event",)), "more"),
        (audited(gil_releases=2), "other"),
        (audited(calls=(replace(QUERY, arguments={"hEvent": "2"}),)), "other"),
        (audited(calls=(QUERY, QUERY)), "other"),
        (audited(rare_calls={"cuCtxGetCurrent": 0.001}), "other"),
        ({"instructions": None, "skipped": "no Valgrind"}, "unknown"),
    ],
)
def test_any_other_work_and_any_unknown_work_is_not_excused(other, direction):
    assert difference({}, other).direction == direction
    assert not same_work.is_untouched(BASE, replace(BASE, **other))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"instructions": 10_040}),
        ({"instructions": 833}, {"instructions": 860}),
        ({"system_calls": 0.001}, {"system_calls": 0.002}),
        ({"allocated_bytes": 100}, {"allocated_bytes": 300}),
        ({}, {"loop": LongLoop(0.03, 1000, 20_000, 10_000)}),
    ],
)
def test_what_the_layout_of_memory_or_the_length_of_a_loop_does_is_no_other_work(before, after):
    assert same_work.is_untouched(replace(BASE, **before), replace(BASE, **after))


def test_the_same_work_in_a_changed_file_is_touched():
    head = replace(BASE, files={"cuda/core/_event.so": 2})
    assert (same_work.difference(BASE, head).direction, same_work.is_untouched(BASE, head)) == (
        "same",
        False,
    )


@pytest.mark.parametrize(
    ("before", "after", "fault"),
    [
        ({}, audited(calls=(WAIT,)), "a new call that can block: cuEventSynchronize"),
        (audited(calls=(WAIT,)), audited(calls=(WAIT, WAIT)), "a new call that can block"),
        ({}, audited(rare_calls={"cuCtxSynchronize": 0.0002}), "block: cuCtxSynchronize"),
        (audited(calls=(WAIT,)), audited(calls=(replace(WAIT, gil_held=True),)), "the GIL newly"),
        ({}, audited(leaks={"events": 1}), "a new leak: events"),
        ({}, audited(threads=1), "a new thread"),
        ({}, {"system_calls": 1}, "a new system call"),
    ],
)
def test_a_fault_outweighs_fewer_instructions_and_its_repair_is_none(before, after, fault):
    found = difference(before, after | {"instructions": 5000})
    assert (found.direction, fault in found.fault) == ("more", True)
    assert difference(after, before).fault is None


def test_a_fault_of_the_audit_needs_no_count():
    uncounted = {"instructions": None}
    assert difference(uncounted, uncounted | audited(calls=(WAIT,))).fault


def test_a_newer_way_to_load_code_is_no_new_wait():
    old, new = (audited(calls=(Call(name),)) for name in ("cuModuleLoadData", "cuLibraryLoadData"))
    assert difference(old, new).fault is None


@pytest.mark.parametrize("other", [{"atomics": 2}, {"allocated_bytes": 60_000}])
def test_what_costs_more_than_its_instructions_fails_only_where_nothing_is_timed(other):
    found = difference({}, other)
    assert (found.fault, bool(found.fault_by_counts)) == (None, True)


@pytest.mark.parametrize(
    ("other", "fails"),
    [
        ({"atomics": 9}, False),
        ({"atomics": 11}, True),
        ({"allocated_bytes": 4_000}, False),
        ({"allocated_bytes": 6_000}, True),
        ({"atomics": 9, "allocated_bytes": 4_000}, True),
        ({"system_calls": 1}, True),
    ],
)
def test_a_call_of_half_the_instructions_may_spend_them_on_atomics_or_bytes(other, fails):
    found = difference({}, {"instructions": 5_000, **other})
    assert bool(found.fault_by_counts) == fails
    assert found.direction == "more", "so its time is never excused"
