"""Follow the driver's resources from the call that makes one to the call that takes it back."""

import collections
import ctypes
import functools
import re
from dataclasses import dataclass
from typing import Any

# kind: (the calls that return one through their first argument, the calls that take it back)
_KINDS = {
    "stream": ("cuStreamCreate(WithPriority)?", "cuStreamDestroy"),
    "event": ("cuEventCreate", "cuEventDestroy"),
    "module": ("cu(Module|Library)Load.*", "cu(Module|Library)Unload"),
    "device memory": ("cuMemAlloc(Async|FromPoolAsync|Managed|Pitch)?", "cuMemFree(Async)?"),
    "pinned memory": ("cuMem(AllocHost|HostAlloc)", "cuMemFreeHost"),
    "memory pool": ("cuMemPoolCreate", "cuMemPoolDestroy"),
    "executable graph": ("cuGraphInstantiate.*", "cuGraphExecDestroy"),
    "graph": ("cuGraph(Create|Clone)|cuStreamEndCapture", "cuGraphDestroy"),
    "context": ("cuCtxCreate", "cuCtxDestroy"),
    "array": ("cuArray(3D)?Create", "cuArrayDestroy"),
    "mipmapped array": ("cuMipmappedArrayCreate", "cuMipmappedArrayDestroy"),
    "green context": ("cuGreenCtxCreate", "cuGreenCtxDestroy"),
    "address reservation": ("cuMemAddressReserve", "cuMemAddressFree"),
}
# These share their numbers with others: each kind counts from 1, or has an address as its handle.
_NUMBERED_APART = {
    "cuTexObjectCreate": ("texture", True),
    "cuTexObjectDestroy": ("texture", False),
    "cuSurfObjectCreate": ("surface", True),
    "cuSurfObjectDestroy": ("surface", False),
    "cuMemHostRegister": ("host registration", True),
    "cuMemHostUnregister": ("host registration", False),
}
_GIVE_A_PHYSICAL_HANDLE = {
    "cuMemCreate",
    "cuMemRetainAllocationHandle",
    "cuMemImportFromShareableHandle",
    "cuMulticastCreate",
}


@dataclass(frozen=True)
class _Resource:
    kind: str
    description: str
    size_bytes: int


class Resources:
    def __init__(self) -> None:
        self._live: dict[int, _Resource] = {}
        # Kept apart: a handle is given out many times, and a mapping has its reservation's address.
        self._physical_handles: collections.Counter[int] = collections.Counter()
        self._mappings: set[int] = set()
        self._apart: set[tuple[str, int]] = set()

    def held_bytes(self) -> int:
        return sum(resource.size_bytes for resource in self._live.values())

    def describe(self, handle: int) -> str | None:
        """Return how a resource was made. A call on a stream with other flags is another call."""
        return self._live[handle].description if handle in self._live else None

    def census(self) -> collections.Counter[str]:
        found = collections.Counter(resource.kind for resource in self._live.values())
        found.update(kind for kind, _ in self._apart)
        found["physical memory handle"] = self._physical_handles.total()
        found["memory mapping"] = len(self._mappings)
        return found

    def track(self, name: str, arguments: dict[str, Any]) -> None:
        """Take note of a call that succeeded."""
        first = next(iter(arguments.values()))
        made, is_freed = _effect(name)
        if made:
            numbers = [f"{k}={v}" for k, v in arguments.items() if v and type(v) is int]
            handle = _returned(arguments.get("phGraph", first))
            self._live[handle] = _Resource(
                made, " ".join([made, *numbers]), arguments.get("bytesize", 0)
            )
        elif is_freed:
            self._live.pop(first, None)
        elif name in _NUMBERED_APART:
            kind, is_made = _NUMBERED_APART[name]
            key = kind, _returned(first) if name.endswith("Create") else int(first)
            if is_made:
                self._apart.add(key)
            else:
                self._apart.discard(key)
        elif name in _GIVE_A_PHYSICAL_HANDLE:
            self._physical_handles[_returned(first)] += 1
        elif name == "cuMemRelease":
            self._physical_handles -= collections.Counter([first])
        elif name == "cuMemMap":
            self._mappings.add(first)
        elif name == "cuMemUnmap":  # one call can undo several adjacent mappings
            self._mappings = {
                at for at in self._mappings if not 0 <= at - first < arguments["size"]
            }


@functools.cache
def _effect(name: str) -> tuple[str | None, bool]:
    """Return the kind of resource that a function makes, and whether it takes one back."""
    made = next((kind for kind, (makes, _) in _KINDS.items() if re.fullmatch(makes, name)), None)
    return made, any(re.fullmatch(frees, name) for _, frees in _KINDS.values())


def _returned(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value
