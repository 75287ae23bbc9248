"""When two sides do the same work, and when a change does not reach a series."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from cuda_overhead.analysis import callgrind, work
from cuda_overhead.measure import paired_counts
from cuda_overhead.model.record import Audit, Call
from cuda_overhead.model.work import Work

AUDIT = Audit(calls=(Call("cuEventQuery", ("1",)),), gil_releases=1)
BASE = Work(2000, audit=AUDIT, files={"cuda/core/_event.so": 1})


@pytest.mark.parametrize(
    "other",
    [
        {"instructions": 2020},
        {"instructions": 1980},
        {"system_calls": 1},
        {"atomics": 1},
        {"audit": replace(AUDIT, gil_releases=2)},
        {"audit": replace(AUDIT, calls=(Call("cuEventQuery", ("2",)),))},
        {"audit": replace(AUDIT, calls=AUDIT.calls * 2)},
        {"instructions": None, "skipped": "no Valgrind"},
    ],
)
def test_any_other_work_and_any_unknown_work_is_not_excused(other):
    assert not work.is_same(BASE, replace(BASE, **other))
    assert not work.is_untouched(BASE, replace(BASE, **other))


@pytest.mark.parametrize(
    "other", [{"instructions": 2005}, {"instructions": 2100, "lowest": 2000}, {"system_calls": 0.1}]
)
def test_what_the_layout_of_memory_does_is_no_other_work(other):
    assert work.is_untouched(BASE, replace(BASE, **other))


def test_the_same_work_in_a_changed_file_is_touched():
    head = replace(BASE, files={"cuda/core/_event.so": 2})
    assert (work.is_same(BASE, head), work.is_untouched(BASE, head)) == (True, False)


@pytest.mark.parametrize("is_generated", [False, True])
def test_a_cheap_call_that_a_collision_has_raised_by_two_thirds_is_counted_again(is_generated):
    base, head = (replace(BASE, instructions=count) for count in (864, 1449))
    assert work.needs_recount(base, head, factor=1.0, is_generated=is_generated)
    assert not work.needs_recount(base, base, factor=1.0, is_generated=is_generated)


@pytest.mark.parametrize(
    ("other", "is_suspect"),
    [
        ({"instructions": 2100}, True),
        ({"instructions": 3360}, True),
        ({}, False),
        ({"instructions": 2100, "system_calls": 1}, False),
        ({"instructions": 2100, "atomics": 1}, False),
        ({"instructions": 2100, "audit": replace(AUDIT, gil_releases=2)}, False),
    ],
)
def test_instructions_alone_may_be_the_layouts_doing_whatever_their_number(other, is_suspect):
    assert work.may_be_layout(BASE, replace(BASE, **other)) == is_suspect


DUMP = """
fn=(1) split
0 100
cob=(2) /lib/libc.so.6
cfn=(2) realloc
calls=8 0
0 900
cfn=(3) memcpy
calls=1 0
0 50
cfn=(4) malloc
calls=2 0
0 60

fn=(2)
0 800
cfn=(4)
calls=1 0
0 100
"""


def test_the_allocators_calls_are_counted_once_with_all_that_they_call():
    assert callgrind.in_allocator(DUMP) == 960


@pytest.mark.parametrize(
    ("files", "outside", "least"),
    [
        (BASE.files, 25_148, 28_051),
        (BASE.files, 25_190, 28_051),
        (BASE.files, 25_400, 30_350),
        ({"other.so": 2}, 25_148, 28_051),
        ({"other.so": 2}, 25_156, 30_350),
    ],
)
def test_a_count_that_rose_only_by_the_state_of_the_heap_is_no_change(files, outside, least):
    base = replace(BASE, instructions=28_051, outside_allocator=25_148)
    head = replace(BASE, instructions=30_350, outside_allocator=outside, files=files)
    counter = SimpleNamespace(count_each=lambda *_: [{"name": base}, {"name": head}])
    found = paired_counts.count_both(counter, [], ["name"])
    assert [side["name"].least for side in found] == [28_051, least]
    assert found[1]["name"].instructions == 30_350
