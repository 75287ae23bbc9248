"""Get a callback after every call of the driver, NVRTC or nvJitLink.

The driver's come from CUPTI on a GPU, or from the null driver itself.
"""

import contextlib
import ctypes
import os
from collections.abc import Callable, Iterator
from typing import Any

from cuda_overhead.worker import loading
from cuda_overhead.worker.work.gil import GilWatch

Callback = Callable[[bool, str, int, int], None]
"""Whether the GIL was held, the symbol, the address of its arguments as a struct, its status."""
Switch = Callable[[bool], None]
"""Turns the callback on or off, and keeps it alive."""

_DRIVER_API, _API_EXIT = 1, 1
_ON_CALL = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int)


class _CuptiCallbackData(ctypes.Structure):
    _fields_ = (
        ("site", ctypes.c_int),
        ("name", ctypes.c_char_p),
        ("arguments", ctypes.c_void_p),
        ("status", ctypes.POINTER(ctypes.c_int)),
    )


class Hook:
    """Its owner keeps it alive for as long as the process makes driver calls."""

    def __init__(self, callback: Callback, watch: GilWatch) -> None:
        self._watch = watch
        self._on_call = _ON_CALL(lambda held, name, *rest: callback(held > 0, name.decode(), *rest))
        if loading.spec.null:
            slot = ctypes.c_void_p.in_dll(ctypes.CDLL("libcuda.so.1"), "cuda_overhead_trace")
            slot.value = ctypes.cast(watch.library.relay_call, ctypes.c_void_p).value
        self._switch_cupti = None if loading.spec.null else _from_cupti(callback, watch)
        self._switch(True)

    def _switch(self, on: bool) -> None:
        self._watch.point("on_call", self._on_call if on else None)
        if self._switch_cupti:
            self._switch_cupti(on)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._switch(False)
        try:
            yield
        finally:
            self._switch(True)


def _from_cupti(callback: Callback, watch: GilWatch) -> Switch:
    if "cupti" not in loading.spec.libraries:
        raise RuntimeError("CUPTI was left out of the pack, and this host does not have it")
    cupti = ctypes.CDLL(loading.spec.libraries["cupti"][-1], os.RTLD_GLOBAL)

    def call(name: str, *arguments: Any) -> None:
        if status := getattr(cupti, name)(*arguments):
            text = ctypes.c_char_p()
            cupti.cuptiGetResultString(status, ctypes.byref(text))
            raise RuntimeError(f"{name} returned {(text.value or b'').decode()}")

    def on_call(held: int, domain: int, number: int, data: Any) -> None:
        if data.contents.site == _API_EXIT:
            symbol = ctypes.c_char_p()  # unlike the data's name, this one has its _v2
            call("cuptiGetCallbackName", domain, number, ctypes.byref(symbol))
            callback(held > 0, (symbol.value or b"").decode(), data[0].arguments, data[0].status[0])

    data_type = ctypes.POINTER(_CuptiCallbackData)
    hook = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_int, ctypes.c_uint, data_type)(on_call)
    watch.point("on_cupti", hook)
    subscriber = ctypes.c_void_p()
    call("cuptiSubscribe", ctypes.byref(subscriber), watch.library.relay_cupti, None)

    def switch(on: bool, _kept_alive: object = hook) -> None:
        call("cuptiEnableDomain", int(on), subscriber, _DRIVER_API)

    return switch
