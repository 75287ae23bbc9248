"""Dividing a function's exact cost among its traced lines."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuda_overhead.analysis.causes.traced_lines import TracedLine, divide

LINES = st.builds(TracedLine, st.floats(-1e3, 1e7), st.floats(0.1, 1e4), st.floats(0.1, 1e4))


@given(st.floats(0, 1e8), st.dictionaries(st.integers(1, 99), LINES, min_size=1))
def test_the_lines_add_up_to_the_cost_and_none_is_negative(cost, lines):
    parts = divide(cost, lines)
    assert sum(parts.values()) == pytest.approx(cost)
    assert min(parts.values()) >= 0


def test_what_tracing_adds_to_a_loop_does_not_make_it_share_another_lines_change():
    loop = TracedLine(instructions=1000 * (60 + 90), events=1000, runs=1000)
    base, head = (divide(60_000 + n, {1: loop, 2: TracedLine(n + 90, 1, 1)}) for n in (500, 40_000))
    assert base == pytest.approx({1: 60_000, 2: 500})
    assert head == pytest.approx({1: 60_000, 2: 40_000})
