"""Sample the stacks of every process that is started with given variables."""

import contextlib
import os
import re
import struct
import tempfile
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from cbaseline import build as native
from cuda_overhead.analysis.causes.wall_clock import WallClock
from cuda_overhead.measure.causes import rings
from cuda_overhead.model.causes.stacks import RawStack, Sample, Stacks, ThreadEnd
from cuda_overhead.system import CannotMeasure, Interpreter, interpreter

READABLE_PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
"""A later one may compile, and yet give its fields another meaning."""
_LOOK_EVERY_S = 0.02


@dataclass(frozen=True)
class Rate:
    tick_ns: int
    most_slowdown: float
    """A thread whose samples would take more than this share of its time gets fewer of them."""


FOR_A_PROGRAM = Rate(1_000_000, 0.015)
FOR_A_LOOP = Rate(250_000, 0.2)
"""The loop's time is measured elsewhere, so a slowdown matters less than a quick answer."""


class Unreadable(CannotMeasure):
    """The frames of this Python cannot be read safely."""


def layout_of(python: Interpreter, cache: Path) -> bytes:
    """Return what the sampler must know of a Python, from that Python's own headers."""
    about = f"Python {python.full_version} ({python.executable}) cannot be sampled safely"
    if python.version.rstrip("t") not in READABLE_PYTHONS or not python.abi.startswith("cpython"):
        raise Unreadable(f"{about}. Use CPython {READABLE_PYTHONS[0]} to {READABLE_PYTHONS[-1]}.")
    layout = native.python_layout(cache, python)
    _, micro, minor, major = struct.unpack_from("4B", layout)
    if not re.match(rf"{major}\.{minor}\.{micro}(?!\d)", python.full_version):
        raise Unreadable(
            f"{about}: the headers in {python.include} are of {major}.{minor}.{micro}."
        )
    return layout


class StackSampler:
    """Gathers the samples that processes leave in a folder."""

    def __init__(self, folder: Path, python: Interpreter, cache: Path, rate: Rate) -> None:
        self._folder, self._cache, self._rate = folder, cache, rate
        self._layouts: dict[str, bytes | None] = {python.version_text: layout_of(python, cache)}
        self._rings: dict[str, rings.Ring] = {}
        self._lock, self._clock = threading.Lock(), self._new_clock()
        self._missed_ticks = 0
        self.has_read_python = False
        self.refusals: list[str] = []
        """Why the frames of a Python were not read."""

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return `env` with what has a process and its descendants sampled."""
        tick_ns = self._rate.tick_ns
        return native.with_stack_sampler(env, self._cache) | {
            "_CUDA_OVERHEAD_STACKS": str(self._folder),
            "_CUDA_OVERHEAD_TICK_NS": str(tick_ns),
            "_CUDA_OVERHEAD_ALLOWED_NS": str(round(tick_ns * self._rate.most_slowdown)),
        }

    def take(self) -> Stacks[RawStack]:
        """Return all that was sampled since the last call."""
        self.gather()
        with self._lock:
            clock, self._clock = self._clock, self._new_clock()
        return clock.stacks()

    def gaps(self) -> Iterator[str]:
        """Yield a sentence for each reason why a part of the program is missing."""
        if ticks := self._missed_ticks + sum(ring.missed_ticks for ring in self._rings.values()):
            yield (
                f"{ticks * self._rate.tick_ns / 1e9:.1f} s were not sampled, because the program "
                "blocks or handles SIGURG, which the sampler needs."
            )
        if any(entry.stat().st_size < rings.FILE_BYTES for entry in os.scandir(self._folder)):
            yield f"A process was not sampled. It may have found no room in {self._folder.parent}."

    def gather(self) -> None:
        with self._lock:
            for entry in os.scandir(self._folder):
                if entry.name not in self._rings and entry.stat().st_size == rings.FILE_BYTES:
                    self._rings[entry.name] = rings.Ring(Path(entry.path))
            events = [event for ring in [*self._rings.values()] for event in self._read(ring)]
            for event in sorted(events, key=_turn):
                if isinstance(event, Sample):
                    self._clock.add(event)
                else:
                    self._clock.end_thread(event.thread)

    def _read(self, ring: rings.Ring) -> Iterator[Sample | ThreadEnd]:
        if asked := ring.question():
            ring.answer(layout := self._layout(*asked))
            self.has_read_python |= bool(layout)
        has_ended = not Path(f"/proc/{ring.pid}").exists()
        yield from ring.take()
        if has_ended:
            yield from self._rings.pop(ring.path.name).close()
            self._missed_ticks += ring.missed_ticks

    def _layout(self, version_text: str, program: Path) -> bytes | None:
        if version_text not in self._layouts:
            self._layouts[version_text] = None
            try:
                if not interpreter.PROGRAM_NAME.fullmatch(program.name):
                    raise Unreadable(f"{program} has a Python inside, whose headers are unknown.")
                self._layouts[version_text] = layout_of(interpreter.inspect(program), self._cache)
            except (CannotMeasure, OSError) as error:  # the process waits, and must get an answer
                self.refusals.append(str(error).partition("\n")[0].rstrip(":.") + ".")
        return self._layouts[version_text]

    def _new_clock(self) -> WallClock:
        return WallClock(self._rate.tick_ns / 1e9)


def _turn(event: Sample | ThreadEnd) -> tuple[int, int]:
    """Return the order in which a WallClock needs them."""
    if isinstance(event, ThreadEnd):
        return event.tick, 3
    return event.tick, 2 if event.is_asleep else int(not event.runs_python)


@contextlib.contextmanager
def sampling(python: Interpreter, cache: Path, rate: Rate) -> Iterator[StackSampler]:
    """`python` is the one that the processes most likely run. It is refused if it is unreadable."""
    with tempfile.TemporaryDirectory(prefix="cuda-overhead-", ignore_cleanup_errors=True) as folder:
        sampler, is_over = StackSampler(Path(folder), python, cache, rate), threading.Event()

        def follow() -> None:
            while not is_over.wait(_LOOK_EVERY_S):
                sampler.gather()

        (thread := threading.Thread(target=follow, daemon=True)).start()
        try:
            yield sampler
        finally:
            is_over.set()
            thread.join()
