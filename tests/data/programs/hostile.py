"""All that could upset a sampler, at once: python hostile.py SEED. It prints "whole" at its end."""

import _thread
import contextlib
import ctypes
import faulthandler
import os
import random
import signal
import subprocess
import sys
import threading
import time
import warnings

warnings.simplefilter("ignore", DeprecationWarning)  # a fork beside threads
random.seed(sys.argv[1])
sys.setrecursionlimit(20_000)
libc, until = ctypes.CDLL(None, use_errno=True), time.monotonic() + 0.15
alarms, failures = [], []


def down(depth):
    return down(depth - 1) + 1 if depth else 0


def down_through_c(depth):
    return sum(map(down_through_c, [depth - 1])) + 1 if depth else 0


def recurse():
    assert down(depth := random.randrange(5000)) == depth
    assert down_through_c(depth := random.randrange(200)) == depth


def make_and_drop_code():
    name = f"f{random.randrange(10**9)}_é😀"[: random.choice([-1, -2])]
    scope = {}
    exec(compile(f"def {name}(n): return sum(x for x in range(n))", f"{name}😀.py", "exec"), scope)
    assert scope[name](200) == 19900


def raise_and_yield():
    def numbers():
        with contextlib.suppress(KeyError):
            yield from range(50)
            raise KeyError

    assert sum(numbers()) == 1225


def load_and_unload():
    libc.dlopen.restype = ctypes.c_void_p
    if handle := libc.dlopen(b"libanl.so.1", os.RTLD_NOW):
        libc.dlclose(ctypes.c_void_p(handle))


def sleep_in_c():
    """Only the main thread takes the alarms, so here any EINTR would be the sampler's."""
    assert (libc.usleep(1500), libc.poll(None, 0, 2)) == (0, 0)


def start_a_thread():
    """Not a Thread: with no GIL, CPython itself can deadlock a fork while another is being made."""
    (done := _thread.allocate_lock()).acquire()
    _thread.start_new_thread(lambda: (down(300), done.release()), ())
    done.acquire()


def fork():
    if not (child := os.fork()):
        os._exit(down(2000) % 256)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2000 % 256


def spawn():
    assert (
        subprocess.run(["sh", "-c", "echo hi"], capture_output=True, check=True).stdout == b"hi\n"
    )


def toggle_faulthandler():
    faulthandler.enable()
    faulthandler.disable()


def repeat(*jobs):
    try:
        while time.monotonic() < until:
            random.choice(jobs)()
    except BaseException as error:
        failures.append(error)
        raise


jobs = recurse, make_and_drop_code, raise_and_yield, start_a_thread
signal.signal(signal.SIGALRM, lambda *_: alarms.append(None))
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM, signal.SIGCHLD])
threads = [
    threading.Thread(target=repeat, args=[*jobs, load_and_unload, sleep_in_c]) for _ in range(3)
]
for each in threads:
    each.start()
signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM, signal.SIGCHLD])
signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
repeat(*jobs, fork, spawn, toggle_faulthandler)
for each in threads:
    each.join()
signal.pause()
signal.setitimer(signal.ITIMER_REAL, 0)
print("whole" if alarms and not failures else "broken")
