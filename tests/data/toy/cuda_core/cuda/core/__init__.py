import hashlib
from dataclasses import dataclass
from pathlib import Path

from cuda.bindings import _fast, driver
from cuda.core._built_against import BINDINGS

if hashlib.sha256(Path(_fast.__file__).read_bytes()).hexdigest() != BINDINGS:
    raise ImportError("core was built against other bindings")

StreamOptions = dict


@dataclass
class EventOptions:
    timing_enabled: bool


class Device:
    def __init__(self, ordinal):
        pass

    def set_current(self):
        pass

    def create_stream(self, options):
        return Stream(driver.cuStreamCreate(1)[1])


@dataclass
class Stream:
    handle: int

    def record(self, options):
        return Event(driver.cuEventCreate(2)[1])

    def close(self):
        driver.cuStreamDestroy(self.handle)


@dataclass
class Event:
    handle: int

    @property
    def is_done(self):
        return driver.cuEventQuery(self.handle) == (0,)

    def sync(self):
        driver.cuEventSynchronize(self.handle)

    def close(self):
        driver.cuEventDestroy(self.handle)
