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
    turns, work_ns = threading.Barrier(2), 50_000_000

    def work():
        Path("/proc/thread-self/comm").write_text(name)
        turns.wait()
        turns.wait()
        while time.thread_time_ns() < work_ns:
            pass
        turns.wait()
        turns.wait()

    (thread := threading.Thread(target=work)).start()
    turns.wait()
    watch = other_threads.Watch()
    turns.wait()
    turns.wait()
    others_ns = watch.others_ns()
    turns.wait()
    thread.join()
    assert (others_ns > work_ns / 2) == is_seen
