"""Tell a skip from a failure, and both from a fault of the machine."""

import ctypes
import traceback
from collections.abc import Callable
from typing import Any

from cuda_overhead.worker import loading
from cuda_overhead.worker.driver_probe import NULL_MARKER
from cuda_overhead.worker.errors import CudaError, Skip, machine_fault, with_advice
from cuda_overhead.worker.suite.fixtures import gpu

_NO_RUNTIME = "it needs a GPU, since the CUDA runtime asks for private tables of NVIDIA's driver"


class Outcomes:
    def __init__(self) -> None:
        self._unmodelled = ctypes.c_char_p()
        if loading.spec.null:
            self._unmodelled = ctypes.c_char_p.in_dll(ctypes.CDLL("libcuda.so.1"), NULL_MARKER)
        self._runtime_refused = False

    def attempt(self, action: Callable[[], dict[str, Any]], *, may_raise: bool) -> dict[str, Any]:
        """Return the action's result, or "skipped" or "failed" with the reason.

        With `may_raise`, any error is a skip: a generated call is only a guess at a valid one.
        """
        self._unmodelled.value = None
        try:
            result = action()
        except Exception as error:
            return self._explain(error, may_raise=may_raise)
        # A library may swallow the refusal, and then the time is that of an error path.
        return self._refusal("") or result

    def _refusal(self, error: str) -> dict[str, Any] | None:
        name = (self._unmodelled.value or b"").decode()
        is_the_runtime = name == "cuGetExportTable"
        self._runtime_refused |= is_the_runtime
        # Once it has been refused, the runtime keeps failing without asking again.
        if is_the_runtime or (self._runtime_refused and "cudaError" in error):
            return {"skipped": _NO_RUNTIME}
        return {"skipped": f"the null driver does not model {name}"} if name else None

    def _explain(self, error: Exception, *, may_raise: bool) -> dict[str, Any]:
        text = str(error).strip().partition("\n")[0][:300]
        if isinstance(error, Skip):
            return {"skipped": text}
        if number := machine_fault(error):
            return {"machine_fault": number}
        if refusal := self._refusal(str(error)):
            return refusal
        if "CUDA_ERROR_NOT_SUPPORTED" in text or "cudaErrorNotSupported" in text:
            return {"skipped": f"this device or driver lacks it: {text}"}
        named = text if isinstance(error, CudaError) else f"{type(error).__name__}: {text}"
        if may_raise:
            return {"skipped": f"the generated call raises {named}"}
        return {
            "failed": with_advice(named),
            "traceback": "".join(traceback.format_exception(error)),
            "cuda": "cuda" in type(error).__name__.lower() or not _context_works(),
        }


def _context_works() -> bool:
    try:
        gpu.reset()
    except CudaError:
        return False
    return True
