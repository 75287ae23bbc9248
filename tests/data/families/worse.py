"""Operations that are worse from cuda-bindings 13.3.1 on, in ways that a typical call hides."""

import gc
import itertools
import os

from cuda_overhead.suite import Operation, compat, driver


class _Worse(Operation):
    turns = itertools.count(1)

    def setup_bindings(self):
        self.is_worse = int(compat.version("cuda-bindings") >= (13, 3, 1))


class Housekeeping(_Worse):
    def time_bindings(self):
        driver.cuStreamQuery(self.stream)
        if next(self.turns) % 3000 == 0:
            sum(range(200_000 * self.is_worse))


class FullCollection(_Worse):
    turns = itertools.count(1)

    def time_bindings(self):
        if next(self.turns) % 10_000 == 0:
            (gc.isenabled, gc.collect)[self.is_worse]()


class LargerBlock(_Worse):
    def time_bindings(self):
        driver.cuStreamQuery(self.stream)
        bytes((600, 60_000)[self.is_worse])


class NewWait(_Worse):
    calls = 16

    def time_bindings(self):
        sum(range(2000))
        (driver.cuStreamQuery, driver.cuStreamSynchronize)[self.is_worse](self.stream)


class RareWait(_Worse):
    def time_bindings(self):
        if next(self.turns) % 5000 == 0:
            (driver.cuStreamQuery, driver.cuStreamSynchronize)[self.is_worse](self.stream)


class SystemCall(_Worse):
    calls = 16

    def time_bindings(self):
        sum(range(2000))
        (int, os.getppid)[self.is_worse]()


class _Owner:
    pass


class Cycle(_Worse):
    def time_bindings(self):
        owner = _Owner()
        owner.parent = (self, owner)[self.is_worse]
