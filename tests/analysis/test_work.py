"""When two sides do the same work, and when a change does not reach a series."""

from dataclasses import replace

import pytest

from cuda_overhead.analysis import work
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
