"""Put every question to the libcuda.so.1 that the loader finds, and print the answers as JSON.

    cuda-overhead exec -- python -m tests.conformance.asking FOLDER_WITH_CUDA_H

Each case has a process of its own, so that none depends on another.
"""

import ctypes
import importlib
import json
import os
import pkgutil
import signal
import sys
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from tests.conformance import images, questions
from tests.conformance.driver import Driver, Header

_SECONDS_FOR_A_CASE, _MOST_CRASHES, _MOST_PROCESSES = 40, 12, 8
_shared = {}


class Transcript:
    """Unbuffered, so that it shows which question a process has died of."""

    def __init__(self, file, fatal):
        self._file, self._fatal, self._count = file, fatal, 0

    def ask(self, question):
        """Return whether it is safe to ask."""
        self._file.write(f"{question} -> ".encode())
        self._count += 1
        return self._count not in self._fatal

    def answer(self, answer):
        self._file.write(f"{answer}\n".encode())


def cases():
    found = {}
    for module in pkgutil.iter_modules(questions.__path__):
        loaded = importlib.import_module(f"{questions.__name__}.{module.name}")
        for name, case in vars(loaded).items():
            if getattr(case, "__module__", "") == loaded.__name__ and not name.startswith("_"):
                found[f"{module.name}.{name}"] = case
    return found


def answers_to(name):
    """Return a case's lines. A question that kills the process gets the answer CRASHES."""
    fatal = set()
    while True:
        with tempfile.TemporaryFile(buffering=0) as file:
            if not (child := os.fork()):
                _run(cases()[name], Transcript(file, fatal))
            _, status = os.waitpid(child, 0)
            file.seek(0)
            lines = file.read().decode().splitlines()
        if not os.WIFSIGNALED(status) or len(lines) in fatal or len(fatal) == _MOST_CRASHES:
            return lines
        fatal.add(len(lines))


def _run(case, transcript):
    signal.alarm(_SECONDS_FOR_A_CASE)
    try:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            cu = Driver(_shared["header"], _shared["images"], transcript)
            if not getattr(case, "starts_itself", False):
                cu.is_quiet = True
                cu.Init(0)
                cu.CtxSetCurrent(cu.DevicePrimaryCtxRetain(..., 0))
                cu.is_quiet = False
            case(cu)
    except Exception as error:
        traceback.print_exc()
        transcript.answer(f"THE CASE RAISES {error!r}")
    os._exit(0)


def _library_path():
    ctypes.CDLL("libcuda.so.1")
    mapped = Path("/proc/self/maps").read_text().splitlines()
    return next(line.split(maxsplit=5)[5] for line in mapped if "/libcuda.so" in line)


def main(include):
    """This process never loads the driver, since a driver does not survive a fork."""
    _shared["header"], forking = Header(Path(include)), get_context("fork")
    with ProcessPoolExecutor(1, forking) as pool:
        _shared["images"] = pool.submit(images.build).result()
        library = pool.submit(_library_path).result()
    with ProcessPoolExecutor(min(os.cpu_count(), _MOST_PROCESSES), forking) as pool:
        answers = dict(zip(cases(), pool.map(answers_to, cases()), strict=True))
    json.dump({"library": library, "cases": answers}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
