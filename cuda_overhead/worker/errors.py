"""The ways in which a series ends without a time."""

import errno
import mmap
import os
from typing import Any

MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE, errno.ENOMEM, errno.ENFILE)
"""The errors of the disk and the memory. No commit is to blame for one."""
AMPLE_BYTES = 2**30
NOT_READY = ("CUDA_ERROR_NOT_READY", "cudaErrorNotReady")
"""The answer to a query, and no failure."""


class Skip(NotImplementedError):
    """This release, device or driver lacks something. The message is stored as the reason."""


class CudaError(RuntimeError):
    """A call returned a status other than success."""

    def __init__(self, call: str, status: str) -> None:
        super().__init__(f"{call} returned {status}")


def machine_fault(error: BaseException | str) -> int | None:
    """Return the number of a benchmark's error, if that is a fault of the disk or the memory.

    Where there is ample memory, the benchmark asked for too much, and that is its own failure.
    """
    text = error if isinstance(error, str) else f"{type(error).__name__}: {error}"
    number = next((n for n in MACHINE_FAULTS if os.strerror(n) in text), None)
    if number != errno.ENOMEM and not text.startswith("MemoryError"):
        return number
    try:
        mmap.mmap(-1, AMPLE_BYTES, mmap.MAP_PRIVATE).close()
    except OSError:
        return errno.ENOMEM
    return None


def with_advice(failure: str) -> str:
    """Return the text of a failure, and for a missing import say where to put the package."""
    if "ModuleNotFoundError" not in failure:
        return failure
    return (
        f"{failure}. Workers look in the commit's build and in asv's environment, and not in "
        'PYTHONPATH or in the Python that runs asv. Add the package to "matrix": {"req": …} in '
        "asv.conf.json."
    )


def check(result: tuple[Any, ...], call: str = "a set-up call") -> Any:
    """Return the values of a cuda.bindings result, or raise if its status is a failure."""
    status, *values = result
    if int(status) != 0:
        raise CudaError(call, getattr(status, "name", str(status)))
    return values[0] if len(values) == 1 else tuple(values)


class Checked:
    """A cuda.bindings module whose functions raise on failure and return just their values."""

    def __init__(self, module: Any) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        function = getattr(self._module, name)
        return lambda *arguments: check(function(*arguments), name)


class Watched(Checked):
    """The same, but results come back unchanged, so that a timed body runs as written."""

    def __init__(self, module: Any, *, allows_not_ready: bool = False) -> None:
        super().__init__(module)
        self._allowed = NOT_READY if allows_not_ready else ()

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._module, name)
        if isinstance(member, type) or not callable(member):
            return member

        def call(*arguments: Any, **keywords: Any) -> Any:
            result = member(*arguments, **keywords)
            if isinstance(result, tuple) and getattr(result[0], "name", "") not in self._allowed:
                check(result, name)
            return result

        return call
