import errno
import os
import signal
from concurrent.futures import BrokenExecutor
from pathlib import Path

import pytest

from cuda_overhead.system import parallel

FEW, MANY = 10, 10**6


@pytest.mark.parametrize(("values", "is_here"), [(FEW, True), (MANY, False)])
def test_a_closure_gives_its_results_in_order_and_only_large_work_is_forked(values, is_here):
    names = {number: f"n{number}" for number in range(50)}
    found = parallel.each(lambda n: (names[n], os.getpid()), list(names), values)
    assert [name for name, _ in found] == list(names.values())
    assert {pid == os.getpid() for _, pid in found} == {is_here}


def test_a_full_disk_in_a_fork_is_the_same_error_here():
    with pytest.raises(OSError, match="No space") as raised:
        parallel.each(Path("/dev/full").write_text, ["a"], MANY)
    assert raised.value.errno == errno.ENOSPC


def test_a_killed_fork_is_an_error_and_no_hang():
    with pytest.raises(BrokenExecutor):
        parallel.each(lambda by: os.kill(os.getpid(), by), [signal.SIGKILL], MANY)
