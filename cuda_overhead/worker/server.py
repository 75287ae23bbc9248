"""The worker's side of the pipe: one JSON request per line, one JSON reply per line."""

import contextlib
import faulthandler
import functools
import gc
import importlib
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cuda_overhead.worker import loading, speed
from cuda_overhead.worker.causes import observations
from cuda_overhead.worker.causes.function_marks import FunctionMarker
from cuda_overhead.worker.causes.line_marks import LineMarker
from cuda_overhead.worker.causes.sampled_loop import repeat_batches
from cuda_overhead.worker.compare import tripwire_runs
from cuda_overhead.worker.compare.tripwires import Tripwires
from cuda_overhead.worker.errors import CudaError
from cuda_overhead.worker.outcomes import Outcomes
from cuda_overhead.worker.spec import Spec
from cuda_overhead.worker.suite import discovery, fixtures, generated, snippet, thread_conditions
from cuda_overhead.worker.suite.fixtures import gpu
from cuda_overhead.worker.suite.runner import Runner
from cuda_overhead.worker.timing import code_pages
from cuda_overhead.worker.timing.batch import time_batch
from cuda_overhead.worker.user_code import trial
from cuda_overhead.worker.work import long_loop, variables
from cuda_overhead.worker.work.callgrind_marks import Marker


class Server:
    def __init__(self, spec: Spec) -> None:
        if spec.is_traced:
            variables.start_noting()
        if spec.tripwires:
            self._tripwires = Tripwires(spec.tripwires)
        gc.disable()  # the imports make next to no garbage, and searching for it slows each start
        loading.load(spec)
        gc.enable()
        self._package = discovery.import_package(Path(spec.benchmarks), spec.suite_package)
        self._runner = functools.cache(self._new_runner)
        self._outcomes = Outcomes()

    def hello(self) -> dict[str, Any]:
        return {"packages": loading.imported_packages(), "libraries": loading.library_versions()}

    def gil(self) -> dict[str, Any]:
        return {"gil": speed.has_gil()}

    def open(self, cores: list[int] | None) -> dict[str, Any]:
        if loading.spec.is_traced:
            from cuda_overhead.worker.work.tracer import Tracer

            self._tracer = Tracer()
        try:
            gpu.open()
            if cores is not None and not loading.spec.null:
                fixtures.use_every_channel()
        except CudaError as error:
            return {"refused": str(error)}
        if cores is not None:
            # Only this thread: those that the driver has started stay off the timed core.
            os.sched_setaffinity(0, cores[:1])
            thread_conditions.cores = cores
            code_pages.copy_code()
            gc.collect()  # or the imports' objects would soon set off a full collection
        return {}

    def batch(self, rare_share: float = 0.0, rare_every: int = 0, **series: Any) -> dict[str, Any]:
        assert not loading.spec.is_traced, "a traced process must not be timed"
        return self._attempt(lambda runner: time_batch(runner, rare_share, rare_every), series)

    def seek_rare_cost(self, renews: bool = False, **series: Any) -> dict[str, Any]:
        def seek(runner: Runner) -> dict[str, Any]:
            if loading.spec.is_traced:
                return self._tracer.seek_rare_cost(runner, renews)
            return {"loop": long_loop.search(runner, renews)}

        return self._attempt(seek, series)

    def time_rare_cost(self, calls: int, renews: bool, **series: Any) -> dict[str, Any]:
        repeat = functools.partial(long_loop.repeat, calls=calls, renews=renews)
        with self._tracer.paused() if loading.spec.is_traced else contextlib.nullcontext():
            return self._attempt(repeat, series)

    def audit(self, **series: Any) -> dict[str, Any]:
        return self._attempt(self._tracer.audit, series)

    def lines_run(self, calls: int, **series: Any) -> dict[str, Any]:
        return self._attempt(functools.partial(self._tracer.lines_run, calls=calls), series)

    def variables_read(self) -> dict[str, Any]:
        return {"names": variables.read_so_far()}

    def try_once(self, **series: Any) -> dict[str, Any]:
        """Set the series up and call it once, which shows whether it runs here."""

        def call(runner: Runner) -> dict[str, Any]:
            with runner.prepared() as instance:
                runner.call_checked(instance)
            return {"ran": True}

        return self._attempt(call, series)

    def unreached(self, among: list[dict[str, Any]], limit_s: float) -> dict[str, Any]:
        """Say of each series whether it runs from set-up to teardown, and trips no wire."""

        def attempt(series: dict[str, Any]) -> bool:
            run = functools.partial(tripwire_runs.run, wires=self._tripwires)
            return "got_through" in self._attempt(run, series)

        attempts = [functools.partial(attempt, series) for series in among]
        return {"each": tripwire_runs.survivors(attempts, limit_s)}

    def try_out(self, **series: Any) -> dict[str, Any]:
        with self._tracer.paused():
            return self._attempt(trial.attempt, series)

    def prepare(self, **series: Any) -> dict[str, Any]:
        def prepare(runner: Runner) -> dict[str, Any]:
            with runner.prepared() as instance:
                runner.call_checked(instance)  # a first call may compile a kernel
            return {"prepared": True}

        return self._attempt(prepare, series)

    def names_in_build(self, family: str) -> dict[str, Any]:
        template = generated.template_in(importlib.import_module(f"{self._package}.{family}"))
        assert template
        return {"names": template.in_build()}

    def start_counting(self, library: str) -> dict[str, Any]:
        self._counter = Marker(library)
        return {}

    def count_nothing(self, calls: int) -> dict[str, Any]:
        self._counter.count_nothing(calls)
        return {}

    def keep_state(self) -> dict[str, Any]:
        self._counter.keep_state()
        return {}

    def start_over(self) -> dict[str, Any]:
        """This fork ends here. The next one answers, as it returns from `keep_state`."""
        self._counter.start_over()
        raise AssertionError("the fork did not end")

    def count(
        self, calls: int, doublings: int, limit_s: float, is_read: int, **series: Any
    ) -> dict[str, Any]:
        count = functools.partial(
            self._counter.count, calls=calls, doublings=doublings, limit_s=limit_s, is_read=is_read
        )
        return self._attempt(count, series)

    def start_naming(self, counter_library: str, frames_library: str) -> dict[str, Any]:
        self._functions = FunctionMarker(counter_library, frames_library)
        self._lines = LineMarker(counter_library, frames_library)
        return {}

    def count_empty_call(self) -> dict[str, Any]:
        return self._functions.count_empty_call()

    def count_part(self, part: int, by_function: bool, **series: Any) -> dict[str, Any]:
        count = functools.partial(self._functions.count_part, part=part, by_function=by_function)
        return self._attempt(count, series) if series else count(None)

    def dump_parts(self) -> dict[str, Any]:
        self._functions.dump_parts()
        return {}

    def count_by_function(self, calls: int, **series: Any) -> dict[str, Any]:
        count = functools.partial(self._functions.count_by_function, calls=calls)
        return self._attempt(count, series)

    def count_idle_lines(self) -> dict[str, Any]:
        return self._lines.count_idle_lines()

    def count_by_line(
        self, lines: dict[str, list[int]], calls: int, most_calls: int, **series: Any
    ) -> dict[str, Any]:
        count = functools.partial(
            self._lines.count_by_line, lines=lines, calls=calls, most_calls=most_calls
        )
        return self._attempt(count, series)

    def import_path(self) -> dict[str, Any]:
        return {"folders": sys.path}

    def observe(self, **series: Any) -> dict[str, Any]:
        return self._attempt(observations.call, series)

    def time_imports(self, **series: Any) -> dict[str, Any]:
        return self._attempt(observations.imports, series)

    def profile(self, **series: Any) -> dict[str, Any]:
        return self._attempt(observations.profile, series)

    def repeat_batches(self, duration_ns: int, **series: Any) -> dict[str, Any]:
        return self._attempt(functools.partial(repeat_batches, duration_ns=duration_ns), series)

    def _attempt(
        self, action: Callable[[Runner], dict[str, Any]], series: dict[str, Any]
    ) -> dict[str, Any]:
        """Run the action on a series. The host's `described` gives the keys of `series`."""
        may_raise = series.pop("generated")
        return self._outcomes.attempt(lambda: action(self._runner(**series)), may_raise=may_raise)

    def _new_runner(
        self, operation: str, layer: str, case: int | None = None, values: str | None = None
    ) -> Runner:
        if values:
            return Runner(snippet.from_values(values), layer)
        return Runner(discovery.find(self._package, operation, case), layer)


def main(spec: str) -> None:
    # Whatever a library prints must not land among the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # Code that reads its input finds none, and neither waits for a request nor takes one.
    requests = os.fdopen(os.dup(sys.stdin.fileno()))
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    faulthandler.enable()  # --show-stderr then names the line of a crash
    server = Server(Spec.decode(spec))
    for line in requests:
        request = json.loads(line)
        reply = getattr(server, request.pop("do"))(**request)
        print(json.dumps(reply), file=replies, flush=True)
