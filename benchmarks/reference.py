"""Fixed work that uses no cuda-python code. When it moves, the machine changed."""

from cuda_overhead.suite import Operation, twins


class Workload(Operation):
    def time_c(self, calls: int = 1) -> None:
        twins.reference(calls)

    def time_python(self) -> None:
        sorted({"b": 2, "a": 1, "c": 3}.values())
