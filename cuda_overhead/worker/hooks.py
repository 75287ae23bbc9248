"""Get a callback after every driver call: from CUPTI on a GPU, or from the null driver itself."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

from cuda_overhead.worker import loading

Callback = Callable[[str, int, int], None]
"""The function's symbol, the address of a struct of its arguments, and its status."""

_DRIVER_API, _API_EXIT = 1, 1


class _CuptiCallbackData(ctypes.Structure):
    _fields_ = (
        ("site", ctypes.c_int),
        ("name", ctypes.c_char_p),
        ("arguments", ctypes.c_void_p),
        ("status", ctypes.POINTER(ctypes.c_int)),
    )


def install(callback: Callback) -> object:
    """The caller keeps the result alive for as long as the process makes driver calls."""
    return _from_null_driver(callback) if loading.spec.null else _from_cupti(callback)


def _from_null_driver(callback: Callback) -> object:
    signature = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int)
    hook = signature(lambda symbol, arguments, status: callback(symbol.decode(), arguments, status))
    slot = ctypes.c_void_p.in_dll(ctypes.CDLL("libcuda.so.1"), "cuda_overhead_trace")
    slot.value = ctypes.cast(hook, ctypes.c_void_p).value
    return hook


def _from_cupti(callback: Callback) -> object:
    if "cupti" not in loading.spec.libraries:
        raise RuntimeError("CUPTI was left out of the pack, and this host does not have it")
    cupti = ctypes.CDLL(loading.spec.libraries["cupti"][-1], os.RTLD_GLOBAL)

    def call(name: str, *arguments: Any) -> None:
        if status := getattr(cupti, name)(*arguments):
            text = ctypes.c_char_p()
            cupti.cuptiGetResultString(status, ctypes.byref(text))
            raise RuntimeError(f"{name} returned {(text.value or b'').decode()}")

    def on_call(_user: int, domain: int, number: int, data: Any) -> None:
        if data.contents.site == _API_EXIT:
            symbol = ctypes.c_char_p()  # unlike the data's name, this one has its _v2
            call("cuptiGetCallbackName", domain, number, ctypes.byref(symbol))
            callback((symbol.value or b"").decode(), data[0].arguments, data[0].status[0])

    data_type = ctypes.POINTER(_CuptiCallbackData)
    hook = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_uint, data_type)(on_call)
    subscriber = ctypes.c_void_p()
    call("cuptiSubscribe", ctypes.byref(subscriber), hook, None)
    call("cuptiEnableDomain", 1, subscriber, _DRIVER_API)
    return hook
