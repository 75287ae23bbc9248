import threading
import time
from pathlib import Path

import pytest

from cuda_overhead.worker.work import other_threads


@pytest.mark.parametrize(
    ("name", "is_seen"),
    [("cuda-EvtHandlr", False), ("cuda00001400006", False), ("cuda-worker", True)],
)
def test_only_the_drivers_own_threads_are_left_out(name, is_seen):
    is_named, may_work, has_worked, may_end = (threading.Event() for _ in range(4))
    work_ns = 50_000_000

    def work():
        Path("/proc/thread-self/comm").write_text(name)
        is_named.set()
        may_work.wait()
        while time.thread_time_ns() < work_ns:
            pass
        has_worked.set()
        may_end.wait()

    (thread := threading.Thread(target=work)).start()
    is_named.wait()
    watch = other_threads.Watch()
    may_work.set()
    has_worked.wait()
    others_ns = watch.others_ns()
    may_end.set()
    thread.join()
    assert (others_ns > work_ns / 2) == is_seen
