"""What an audit says about the GIL."""

import re
from dataclasses import replace

from cuda_overhead.model.record import Audit
from cuda_overhead.model.work.driver_calls import CallChange

BLOCKING_KINDS = (
    r"cu\w+Synchronize",
    r"cuCtxSynchronize",  # a kind of its own too, since it waits for every stream
    r"cuMemcpy(?!\w*Async|DtoD)\w*",
    r"cuMem(Alloc(Host|Managed|Pitch)?|HostAlloc|HostRegister)",
    r"cuMemFree(Host)?",
    r"cu(Module|Library)Load\w*",
    r"cu(Module|Library)Unload",
    r"cuGraphInstantiate\w*",
    r"nvrtcCompileProgram",
    r"(cuLink|nvJitLink)(Add\w+|Complete)",
)
"""The calls that may wait for the GPU or for a compiler. Those of one kind do the same job."""
CAN_BLOCK = re.compile("|".join(BLOCKING_KINDS))


def blocking(audit: Audit) -> list[str]:
    """Return the functions that can block and were called with the GIL held."""
    return [name for name, held in _held(audit).items() if held and CAN_BLOCK.fullmatch(name)]


def with_changes(change: CallChange, before: Audit, after: Audit) -> CallChange:
    if before.gil_releases is None or after.gil_releases is None:
        return change
    old, new, releases = _held(before), _held(after), (before.gil_releases, after.gil_releases)
    flipped = [name for name in new if name in old and old[name] != new[name]]
    return replace(
        change,
        gil_releases=releases if releases[0] != releases[1] else None,
        now_with_gil=[name for name in flipped if new[name]],
        now_without_gil=[name for name in flipped if old[name]],
    )


def _held(audit: Audit) -> dict[str, bool]:
    """Return, for each function called, whether any call of it held the GIL."""
    calls = (*audit.calls, *audit.library_calls)
    return {call.name: any(c.gil_held for c in calls if c.name == call.name) for call in calls}
