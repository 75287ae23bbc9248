"""Sample the stacks of series, in a worker that runs them as it does to time them."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cuda_overhead.measure import sessions
from cuda_overhead.measure.causes import stack_sampler
from cuda_overhead.measure.causes.code_owners import HARNESS, CodeOwners
from cuda_overhead.measure.causes.frame_names import FrameNames
from cuda_overhead.measure.causes.stack_sampler import StackSampler
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.sessions import Session
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.causes.stacks import NamedStack, RawFrame, RawStack, Stacks, Weight
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.system import CannotMeasure
from cuda_overhead.worker.suite.fresh_process import FreshProcess
from cuda_overhead.worker.suite.runner import Runner
from cuda_overhead.worker.suite.snippet import STATEMENT_FILE

FOR_A_SPLIT_S, FOR_CAUSES_S = 0.5, 2.0
"""These leave a share uncertain by about two points, and by one."""
_CHECKING = Runner.checked.__qualname__


def sample(
    command: WorkerCommand,
    suite: Suite,
    wanted: Sequence[Series],
    *,
    duration_s: float,
    timeout_s: float,
    users_folder: Path,
) -> dict[Series, Mapping[NamedStack, Weight]]:
    """Return each series' stacks from its body inward. Raise if one has none."""
    samples, python = Samples(command), command.interpreter

    @contextlib.contextmanager
    def start() -> Iterator[tuple[Session, StackSampler]]:
        with stack_sampler.sampling(python, command.cache, stack_sampler.FOR_A_LOOP) as sampler:
            sampled = replace(command, env=sampler.variables(command.env))
            with sessions.opened(sampled, samples, suite, timeout_s + duration_s) as session:
                yield session, sampler

    def run(started: tuple[Session, StackSampler], series: Series) -> Stacks[RawStack] | None:
        session, sampler = started
        if not session.ask("try_once", series):  # a first call may load or compile something
            return None
        sampler.take()
        if not session.ask("repeat_batches", series, duration_ns=round(duration_s * 1e9)):
            return None
        is_fresh = issubclass(suite[series.operation], FreshProcess)
        return _of_the_body(sampler.take(), is_fresh=is_fresh)

    found = sessions.ask_each(wanted, start, run, samples.can_run)
    for series in wanted:
        if end := samples.ended.get(series):
            raise CannotMeasure(f"It did not run under the sampler: {end.failed or end.skipped}.")
        if not found[series].counted:
            raise CannotMeasure(
                "No sample fell into the call. Its code may block or handle SIGURG."
            )
    names = FrameNames(CodeOwners(users_folder, python.editable), found.values())
    return {series: names.named(stacks).counted for series, stacks in found.items()}


def _of_the_body(stacks: Stacks[RawStack], *, is_fresh: bool) -> Stacks[RawStack]:
    """Drop the set-up, the probes and the checks.

    A thread that runs none of the harness's code was started by the body or its set-up, and stays.
    """

    def is_harness(frame: RawFrame) -> bool:
        return frame.path.startswith(f"{HARNESS}/")

    def is_body(frame: RawFrame) -> bool:
        is_layer = ".time_" in frame.function and not is_harness(frame)
        return is_layer or frame.path == STATEMENT_FILE

    def from_the_body(stack: RawStack) -> RawStack | None:
        start = next((depth for depth, frame in enumerate(stack) if is_body(frame)), None)
        if start is None:
            is_ours = is_fresh or any(map(is_harness, stack))
            return None if is_ours or not any(frame.function for frame in stack) else stack
        is_check = any(frame.function == _CHECKING for frame in stack[:start])
        return None if is_check else stack[start:]

    kept: dict[RawStack, Weight] = defaultdict(Weight)
    for stack, weight in stacks.counted.items():
        if inner := from_the_body(stack):
            kept[inner] = kept[inner].plus(weight)
    return Stacks(stacks.tick_s, dict(kept))
