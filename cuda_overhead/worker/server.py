"""The worker's side of the pipe: one JSON request per line, one JSON reply per line."""

import faulthandler
import functools
import gc
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cuda_overhead.worker import discovery, loading, observing, pages, speed, threads
from cuda_overhead.worker.counting import Marker
from cuda_overhead.worker.fixtures import gpu
from cuda_overhead.worker.outcomes import Judge
from cuda_overhead.worker.spec import Spec
from cuda_overhead.worker.timing import Runner


class Server:
    def __init__(self, spec: Spec) -> None:
        loading.load(spec)
        package = discovery.import_package(Path(spec.benchmarks))
        self._series = functools.cache(
            lambda name, layer: Runner(discovery.find(package, name), layer)
        )
        self._judge = Judge()

    def hello(self) -> dict[str, Any]:
        return {"packages": loading.imported_packages(), "libraries": loading.library_versions()}

    def gil(self) -> dict[str, Any]:
        return {"gil": speed.has_gil()}

    def open(self, cores: list[int] | None, trace: bool) -> dict[str, Any]:
        if trace:
            from cuda_overhead.worker.tracing import Tracer

            self._tracer = Tracer()
        gpu.open()
        if cores is not None:
            # Only this thread: those that the driver has started stay off the timed core.
            os.sched_setaffinity(0, cores[:1])
            threads.cores = cores
            pages.copy_code()
        gc.freeze()
        return {}

    def batch(self, operation: str, layer: str) -> dict[str, Any]:
        assert not hasattr(self, "_tracer"), "a traced process must not be timed"
        return self._attempt(Runner.batch, operation, layer)

    def audit(self, operation: str, layer: str) -> dict[str, Any]:
        return self._attempt(self._tracer.audit, operation, layer)

    def start_counting(self, library: str) -> dict[str, Any]:
        self._counter = Marker(library)
        return {}

    def count(self, operation: str, layer: str) -> dict[str, Any]:
        return self._attempt(self._counter.count, operation, layer)

    def start_naming(self, library: str) -> dict[str, Any]:
        return self._counter.start_naming(library)

    def count_by_function(self, operation: str, layer: str) -> dict[str, Any]:
        return self._attempt(self._counter.count_by_function, operation, layer)

    def import_path(self) -> dict[str, Any]:
        return {"folders": sys.path}

    def observe(self, operation: str, layer: str) -> dict[str, Any]:
        return self._attempt(observing.call, operation, layer)

    def time_imports(self, operation: str, layer: str) -> dict[str, Any]:
        return self._attempt(observing.imports, operation, layer)

    def profile(self, operation: str, layer: str) -> dict[str, Any]:
        return self._attempt(observing.profile, operation, layer)

    def _attempt(
        self, action: Callable[[Runner], dict[str, Any]], operation: str, layer: str
    ) -> dict[str, Any]:
        return self._judge.attempt(lambda: action(self._series(operation, layer)))


def main(spec: str) -> None:
    # Whatever a library prints must not land among the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    faulthandler.enable()  # --show-stderr then names the line of a crash
    server = Server(Spec.decode(spec))
    for line in sys.stdin:
        request = json.loads(line)
        reply = getattr(server, request.pop("do"))(**request)
        print(json.dumps(reply), file=replies, flush=True)
