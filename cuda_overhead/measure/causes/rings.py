"""Read the file through which one process sends its samples. cbaseline/stacks/ring.c writes it."""

import mmap
import os
import struct
from collections.abc import Iterator
from pathlib import Path

from cuda_overhead.model.causes.stacks import RawFrame, RawStack, Sample, ThreadEnd

_HEADER_BYTES, _RING_BYTES = 8192, 2**21
FILE_BYTES = _HEADER_BYTES + _RING_BYTES
_WRITTEN, _READ, _QUESTION = range(3)
"""The counters that the header starts with."""
_ASKING, _ANSWERED, _REFUSED = 1, 2, 3
_ABOUT_PYTHON = struct.Struct("24x488s4096s")
"""Its version and its program. The layout that answers the question follows."""
_NAME, _NAMES_FORGOTTEN = 1, 2
_RECORD, _ABOUT_NAME, _SAMPLE, _FRAME = map(struct.Struct, ("II", "HH", "QIII4x", "HHII"))
_ASLEEP, _RUNS_PYTHON, _THREAD_ENDS, _HAS_WOKEN = 1, 2, 4, 8
_ENCODINGS = {1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}
"""By the bytes of a character in one of Python's strings."""
_MOST_REMEMBERED_BYTES = 2**22


class Ring:
    def __init__(self, path: Path) -> None:
        self.path, self.pid = path, int(path.name.partition("-")[0], 16)
        with path.open("r+b") as file:
            self._bytes = mmap.mmap(file.fileno(), FILE_BYTES)
        self._counters = memoryview(self._bytes).cast("Q")
        self.missed_ticks = 0
        """For so long, a thread's signal did not reach the sampler."""
        self._names: dict[int, str] = {}
        self._stacks: dict[bytes, RawStack] = {}
        self._frames: dict[tuple[int, ...], RawFrame] = {}
        self._remembered_bytes = self._last_tick = 0
        self._threads: set[int] = set()

    def question(self) -> tuple[str, Path] | None:
        """Return the version and the program of a Python that is waiting for its layout."""
        if self._counters[_QUESTION] != _ASKING:
            return None
        texts = (each.rstrip(b"\0") for each in _ABOUT_PYTHON.unpack_from(self._bytes))
        version, program = map(os.fsdecode, texts)
        return version, Path(program)

    def answer(self, layout: bytes | None) -> None:
        """With no layout, the process runs on, and only its native frames are read."""
        if layout:
            self._bytes[_ABOUT_PYTHON.size : _ABOUT_PYTHON.size + len(layout)] = layout
        self._counters[_QUESTION] = _ANSWERED if layout else _REFUSED

    def take(self) -> Iterator[Sample | ThreadEnd]:
        """Yield what was written since the last call, and make room for more."""
        data, at = self._take_bytes(), 0
        while at < len(data):
            kind, size = _RECORD.unpack_from(data, at)
            at += _RECORD.size + size
            record = data[at - size : at]
            if kind == _NAME:
                self._note_name(record)
            elif kind == _NAMES_FORGOTTEN:
                self._names.clear()
                self._forget_stacks()
            else:
                yield self._sample(record)

    def close(self) -> list[ThreadEnd]:
        """Delete the file, and return the ends of the threads that died with their process."""
        self._counters.release()
        self._bytes.close()
        self.path.unlink()
        return [ThreadEnd(self._last_tick, thread) for thread in self._threads]

    def _take_bytes(self) -> bytes:
        read, written = self._counters[_READ], self._counters[_WRITTEN]
        start = _HEADER_BYTES + read % _RING_BYTES
        data = self._bytes[start : start + written - read]
        data += self._bytes[_HEADER_BYTES : _HEADER_BYTES + written - read - len(data)]
        self._counters[_READ] = written
        return data

    def _note_name(self, record: bytes) -> None:
        number, character_bytes = _ABOUT_NAME.unpack_from(record)
        text = record[_ABOUT_NAME.size :]
        try:
            encoding = _ENCODINGS.get(character_bytes)
            name = text.decode(encoding, "surrogatepass") if encoding else os.fsdecode(text)
        except UnicodeDecodeError:  # the string was freed under the sampler
            name = "?"
        self._names[number] = name

    def _sample(self, record: bytes) -> Sample | ThreadEnd:
        tick, thread, flags, ticks = _SAMPLE.unpack_from(record)
        self._last_tick = tick
        if flags & _THREAD_ENDS:
            self.missed_ticks += ticks
            self._threads.discard(thread)
            return ThreadEnd(tick, thread)
        if runs_python := bool(flags & _RUNS_PYTHON):
            self._threads.add(thread)
        stack = self._stack(record[_SAMPLE.size :])
        is_asleep, has_woken = bool(flags & _ASLEEP), bool(flags & _HAS_WOKEN)
        return Sample(tick, is_asleep, runs_python, ticks, thread, stack, has_woken)

    def _stack(self, packed: bytes) -> RawStack:
        if packed not in self._stacks:
            if self._remembered_bytes > _MOST_REMEMBERED_BYTES:
                self._forget_stacks()
            self._remembered_bytes += len(packed)
            self._stacks[packed] = tuple(map(self._frame, _FRAME.iter_unpack(packed)))[::-1]
        return self._stacks[packed]

    def _frame(self, numbers: tuple[int, ...]) -> RawFrame:
        if numbers not in self._frames:
            file, function, *place = numbers
            name = (self._names.get(function) or "?") if function else ""
            self._frames[numbers] = RawFrame(self._names.get(file, "?"), name, *place)
        return self._frames[numbers]

    def _forget_stacks(self) -> None:
        self._stacks.clear()
        self._frames.clear()
        self._remembered_bytes = 0
