"""What two audits say about the GIL."""

import pytest

from cuda_overhead.analysis.work import driver_calls, gil
from cuda_overhead.model.record import Audit, Call

HOLDS = Audit((Call("cuEventQuery", gil_held=True),), gil_releases=0)
RELEASES = Audit((Call("cuEventQuery", gil_held=False),), gil_releases=1)
NOT_WATCHED = Audit((Call("cuEventQuery"),))


def test_a_change_that_only_releases_the_gil_is_named():
    assert str(driver_calls.change(HOLDS, RELEASES)) == (
        "now releases the GIL for cuEventQuery; releases of the GIL went from 0 to 1"
    )
    assert driver_calls.change(RELEASES, HOLDS).now_with_gil == ["cuEventQuery"]


@pytest.mark.parametrize("pair", [(HOLDS, HOLDS), (NOT_WATCHED, HOLDS), (HOLDS, NOT_WATCHED)])
def test_an_audit_that_did_not_watch_it_shows_no_change(pair):
    assert driver_calls.change(*pair) is None


def test_only_a_call_that_can_block_is_warned_of():
    blocks = ["cuStreamSynchronize", "cuMemcpyDtoH", "cuMemFree", "nvrtcCompileProgram"]
    returns = ["cuEventQuery", "cuMemcpyDtoHAsync", "cuMemFreeAsync", "nvrtcGetCUBINSize"]
    for held, expected in ((True, blocks), (False, [])):
        calls = tuple(Call(name, gil_held=held) for name in blocks + returns)
        assert gil.blocking(Audit(calls, gil_releases=1)) == expected
