"""Record the driver calls of one warm call, and what a batch leaves behind."""

import collections
import ctypes
import gc
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cuda_overhead.worker import hooks, loading
from cuda_overhead.worker.arguments import Pointer, Reader
from cuda_overhead.worker.errors import Skip
from cuda_overhead.worker.fixtures import gpu
from cuda_overhead.worker.fresh import FreshProcess
from cuda_overhead.worker.timing import Runner

LEAK_CALLS = 3

# kind: (the calls that return one through their first argument, the calls that take it back)
_RESOURCES = {
    "stream": ("cuStreamCreate(WithPriority)?", "cuStreamDestroy"),
    "event": ("cuEventCreate", "cuEventDestroy"),
    "module": ("cu(Module|Library)Load.*", "cu(Module|Library)Unload"),
    "device memory": ("cuMemAlloc(Async|FromPoolAsync|Managed|Pitch)?", "cuMemFree(Async)?"),
    "pinned memory": ("cuMem(AllocHost|HostAlloc)", "cuMemFreeHost"),
    "memory pool": ("cuMemPoolCreate", "cuMemPoolDestroy"),
    "executable graph": ("cuGraphInstantiate.*", "cuGraphExecDestroy"),
    "graph": ("cuGraph(Create|Clone)|cuStreamEndCapture", "cuGraphDestroy"),
}


@dataclass(frozen=True)
class _Resource:
    kind: str
    description: str
    """How it was made, so that a call on a stream with other flags is another call."""


class Tracer:
    def __init__(self) -> None:
        self._reader = Reader(Path(loading.spec.layouts))
        self._live: dict[int, _Resource] = {}
        self._calls: list[dict[str, Any]] | None = None
        self._error: Exception | None = None
        self._hook = hooks.install(self._on_call)

    def audit(self, series: Runner) -> dict[str, Any]:
        with series.prepared() as instance:
            if isinstance(instance, FreshProcess):
                raise Skip("it runs in a fresh interpreter, which is not traced")
            series.call_checked(instance)
        before = self._census()
        with series.prepared() as instance:
            for _ in range(min(LEAK_CALLS, series.operation.calls)):
                series.call_checked(instance)
            gpu.reset()
            calls = self._calls = []
            try:
                series.call_checked(instance)
            finally:
                self._calls = None
            for call in calls:
                _describe_kernel(call["arguments"])
        del instance
        if self._error:
            raise self._error
        return {"calls": calls, "leaks": dict(self._census() - before)}

    def _census(self) -> collections.Counter[str]:
        gc.collect()
        return collections.Counter(resource.kind for resource in self._live.values())

    def _on_call(self, symbol: str, address: int, status: int) -> None:
        try:
            self._record(symbol, address, status)
        except Exception as error:  # ctypes would print it and carry on
            self._error = error

    def _record(self, symbol: str, address: int, status: int) -> None:
        name = re.sub(r"(_v\d+)?(_ptsz|_ptds)?$", "", symbol)
        if name == "cuGetProcAddress":
            return
        arguments = self._reader.read(symbol, address)
        if self._calls is not None:
            costly = self._costly(arguments)
            self._calls.append({"name": name, "arguments": costly, "status": status})
        if status == 0 and arguments:
            self._track(name, arguments)

    def _costly(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Numbers as they are, known objects by how they were made, other pointers left out."""
        kept = {}
        for name, value in arguments.items():
            if not isinstance(value, Pointer) or name == "f":
                kept[name] = value
            elif value in self._live:
                kept[name] = self._live[value].description
            elif name == "hStream":
                kept[name] = "per-thread stream" if value == 2 else "default stream"
        return kept

    def _track(self, name: str, arguments: dict[str, Any]) -> None:
        first = next(iter(arguments.values()))
        for kind, (makes, frees) in _RESOURCES.items():
            if re.fullmatch(makes, name):
                handle = ctypes.c_uint64.from_address(arguments.get("phGraph", first)).value
                numbers = [f"{k}={v}" for k, v in arguments.items() if v and type(v) is int]
                self._live[handle] = _Resource(kind, " ".join([kind, *numbers]))
            elif re.fullmatch(frees, name):
                self._live.pop(first, None)


def _describe_kernel(arguments: dict[str, Any]) -> None:
    """Replace a kernel's handle with the count and bytes of its arguments.

    CUPTI forbids driver calls inside its callback, so this happens afterwards.
    """
    if "f" not in arguments:
        return
    kernel = ctypes.c_void_p(arguments.pop("f"))
    cuda = ctypes.CDLL("libcuda.so.1")
    offset, size = ctypes.c_size_t(), ctypes.c_size_t()
    sizes: list[int] = []
    for query in (cuda.cuFuncGetParamInfo, cuda.cuKernelGetParamInfo):
        while not query(kernel, ctypes.c_size_t(len(sizes)), *map(ctypes.byref, (offset, size))):
            sizes.append(size.value)
        if sizes:
            break
    arguments.update(argument_count=len(sizes), argument_bytes=sum(sizes))
