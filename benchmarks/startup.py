"""What a program pays once. Each is timed inside a fresh interpreter, with warm bytecode."""

from cuda_overhead.suite import FreshProcess, compat


class ImportDriver(FreshProcess):
    def time_bindings(self) -> None:
        self.run("import cuda.bindings.driver")


class ImportRuntime(FreshProcess):
    def time_bindings(self) -> None:
        self.run("import cuda.bindings.runtime")


class ImportCore(FreshProcess):
    def time_core(self) -> None:
        self.run(f"import {compat.core_module_name()}")


class FirstCall(FreshProcess):
    """From nothing loaded until cuInit has returned. For C that is dlopen and the call."""

    def time_c(self, calls: int = 1) -> None:
        self.run("assert ctypes.CDLL('libcuda.so.1').cuInit(0) == 0", prepare="import ctypes")

    def time_bindings(self) -> None:
        self.run("from cuda.bindings import driver; assert int(driver.cuInit(0)[0]) == 0")

    def time_core(self) -> None:
        self.run(f"from {compat.core_module_name()} import Device; Device(0)")
