import ctypes
from types import SimpleNamespace

from cuda.bindings._fast import cuEventQuery  # noqa: F401
from cuda.pathfinder import LIBRARY

CUstream_flags = SimpleNamespace(CU_STREAM_NON_BLOCKING=1)
CUevent_flags = SimpleNamespace(CU_EVENT_DEFAULT=0, CU_EVENT_DISABLE_TIMING=2)
CUdevice_attribute = SimpleNamespace(
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR=75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR=76,
    CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED=18,  # "integrated": no, so no pool is needed
)

_ANSWER_FIRST = ("Get", "GetAttribute", "Retain", "Create", "GetCurrent", "PopCurrent")
_cuda = ctypes.CDLL(LIBRARY)


def __getattr__(name):
    function = getattr(_cuda, f"{name}_v2" if name.endswith(("Destroy", "PopCurrent")) else name)

    def call(*arguments):
        answer, passed = ctypes.c_uint64(), list(map(ctypes.c_uint64, arguments))
        place = 0 if name.endswith(_ANSWER_FIRST) else len(passed)
        passed.insert(place, ctypes.byref(answer))
        return function(*passed), answer.value

    return call
