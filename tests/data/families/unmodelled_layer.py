"""A library's layer that calls a function which the null driver lacks."""

from cuda_overhead.suite import Operation, driver, gpu, twins


class Idle(Operation):
    def setup_mylib(self) -> None:
        gpu.cu.cuCtxResetPersistingL2Cache()

    def time_c(self, calls: int = 1) -> None:
        twins.stream_query(calls, self.stream)

    def time_bindings(self) -> None:
        driver.cuStreamQuery(self.stream)

    def time_mylib(self) -> None:
        driver.cuStreamQuery(self.stream)
